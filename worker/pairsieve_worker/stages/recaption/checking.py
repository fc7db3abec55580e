"""From the model's answer to the new caption: as much of its first sentence as the original and the image support."""

from typing import Any

import numpy as np
import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.stages.clip import caption_vectors
from pairsieve_worker.stages.embedding import vectors
from pairsieve_worker.text.claims.drafts import Draft, draft_all
from pairsieve_worker.text.claims.finding import unsupported

ANSWER = "synthetic_answer"
COLUMNS = pa.schema(
    {
        "synthetic_borrows": pa.bool_(),  # it makes a claim that only the original supports
        "synthetic_loses_names": pa.bool_(),  # the original has a name, quotation or number that it lacks
        "synthetic_cut": pa.string(),  # the first claim that had to go, in words
        "synthetic_caption": pa.string(),  # null where nothing of the answer holds
        "synthetic_clip_score": pa.float64(),
    }
)
# In words. CLIP may shorten a caption to "A red city bus", but not to "A bus".
_SHORTEST_BEGINNING = 4
# In cosine. On 107 new captions, a true verb ("are sitting") mostly cost less than this.
_HARMLESS_FALL = 0.004


def shortest_beginning(recipe: Recipe) -> int:
    return max(_SHORTEST_BEGINNING, recipe.caption.min_words if recipe.caption.enabled else 0)


def check(batch: Batch) -> dict[str, list[Any]]:
    recipe, answers = batch.context.recipe, batch.values(ANSWER)
    flaws = batch.values("flaw")
    originals = ["" if flaw else caption for caption, flaw in zip(batch.values("caption"), flaws, strict=True)]
    if recipe.recaption.verify:
        drafts = batch.context.processes.call(draft_all, answers, originals, shortest_beginning(recipe))
    else:
        drafts = [Draft([answer]) for answer in answers]
    captions = [draft.wordings[-1] if draft.wordings else None for draft in drafts]
    scores: list[float | None] = [None] * len(drafts)
    if recipe.clip.enabled:
        for row, own in _scores(batch, drafts).items():
            best = _best_wording(own)
            captions[row], scores[row] = drafts[row].wordings[best], float(own[best])
    return {
        "synthetic_borrows": [caption in draft.borrowing for caption, draft in zip(captions, drafts, strict=True)],
        "synthetic_loses_names": [
            bool(unsupported(original, known=caption or ""))
            for original, caption in zip(originals, captions, strict=True)
        ],
        "synthetic_cut": [draft.cut for draft in drafts],
        "synthetic_caption": captions,
        "synthetic_clip_score": scores,
    }


def _best_wording(scores: np.ndarray) -> int:
    """The highest before the first phrase that lowers the score. A true phrase after a false one would hide it."""
    holds = np.cumprod(np.diff(scores, prepend=-1) > -_HARMLESS_FALL)
    return int(scores[: holds.sum()].argmax())


def _scores(batch: Batch, drafts: list[Draft]) -> dict[int, np.ndarray]:
    """The CLIP score of every wording. A phrase that the image does not show tends to lower it."""
    texts = [wording for draft in drafts for wording in draft.wordings]
    if not texts:
        return {}
    counts = [len(draft.wordings) for draft in drafts]
    scores = (np.repeat(vectors(batch), counts, axis=0) * caption_vectors(batch.context, texts)).sum(1, dtype=float)
    return {row: own for row, own in enumerate(np.split(scores, np.cumsum(counts)[:-1])) if len(own)}

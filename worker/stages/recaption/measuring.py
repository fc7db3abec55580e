"""What is measured of a new caption, in order: the model's answer, what of it holds, and how that reads."""

from typing import Any

import numpy as np
import pyarrow as pa

from pairsieve.recipe import Recipe
from worker.measuring import Batch
from worker.stage import Measure
from worker.stages.read import reading
from worker.stages.recaption.checking import ANSWER, COLUMNS, check, shortest_beginning
from worker.text.captions import read_captions
from worker.text.language import identify

# Raise one when its algorithm changes, so that no stored result of the old one is reused.
_ANSWER_VERSION = 2
_CHECK_VERSION = 4


def _write(batch: Batch) -> dict[str, list[str]]:
    captioner, options = batch.work.models.captioner, batch.work.recipe.recaption
    parts = batch.over_pictures("recaptioning", lambda pictures: captioner.caption(pictures, options))
    return {ANSWER: [text for part in parts for text in part]}


def _read(captions: list[str | None], recipe: Recipe) -> dict[str, Any]:
    texts = [caption or "" for caption in captions]
    columns = read_captions(texts, recipe.caption) | identify(texts, recipe.language.allow)
    return {f"synthetic_{name}": values for name, values in columns.items()}


def _agreement(batch: Batch) -> dict[str, np.ndarray]:
    """With the whole answer: a pair must not be dropped for what the checks have cut from it."""
    return {"agreement": batch.work.models.sentences.agreement(batch.values("caption"), batch.values(ANSWER))}


def measures(recipe: Recipe) -> list[Measure]:
    options, read = recipe.recaption, reading(recipe).options
    asked = options.model_dump(include={"model", "endpoint", "prompt", "answer_start", "max_tokens"})
    written = [asked, _ANSWER_VERSION]
    scored = [recipe.clip.name, shortest_beginning(recipe)] if recipe.clip.enabled else None
    checked = [written, options.verify, read, scored, _CHECK_VERSION]
    needed = [
        Measure("recaption", pa.schema({ANSWER: pa.string()}), written, _write, reads_pixels=True),
        Measure("recaption check", COLUMNS, checked, check),
        Measure(
            "recaption text",
            pa.schema(
                {"synthetic_words": pa.int32(), "synthetic_flaw": pa.string(), "synthetic_foreign": pa.float32()}
            ),
            [checked, recipe.language.allow],
            lambda batch: batch.work.cores.call(_read, batch.values("synthetic_caption"), recipe),
        ),
    ]
    if options.min_agreement is not None:
        compared = [written, options.agreement_model, read]
        needed.append(Measure("agreement", pa.schema({"agreement": pa.float64()}), compared, _agreement))
    return needed

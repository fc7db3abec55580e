"""What is measured of a new caption, in order: the model's answer, what of it holds, and how that reads."""

from typing import Any

import numpy as np
import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.stage import Measure
from pairsieve_worker.stages.embedding import embedding
from pairsieve_worker.stages.load import LOAD
from pairsieve_worker.stages.read import reading
from pairsieve_worker.stages.recaption.checking import ANSWER, COLUMNS, check, shortest_beginning
from pairsieve_worker.text.captions import read_captions
from pairsieve_worker.text.language import identify


def _write(batch: Batch) -> dict[str, list[str]]:
    captioner, options = batch.context.models.captioner, batch.context.recipe.recaption
    parts = batch.over_pictures("recaptioning", lambda pictures: captioner.caption(pictures, options))
    return {ANSWER: [text for part in parts for text in part]}


def _read(captions: list[str | None], recipe: Recipe) -> dict[str, Any]:
    texts = [caption or "" for caption in captions]
    columns = read_captions(texts, recipe.caption) | identify(texts, recipe.language.allow)
    return {f"synthetic_{name}": values for name, values in columns.items()}


def _agreement(batch: Batch) -> dict[str, np.ndarray]:
    """With the whole answer: a pair must not be dropped for what the checks have cut from it."""
    return {"agreement": batch.context.models.sentences.agreement(batch.values("caption"), batch.values(ANSWER))}


def measures(recipe: Recipe) -> list[Measure]:
    options, read = recipe.recaption, reading(recipe)
    written = Measure(
        "recaption",
        pa.schema({ANSWER: pa.string()}),
        options.model_dump(include={"model", "endpoint", "prompt", "answer_start", "max_tokens"}),
        _write,
        reads_pixels=True,
        inputs=[LOAD],
        model=None if options.endpoint else options.model,
    )
    checked = Measure(
        "recaption check",
        COLUMNS,
        [options.verify, shortest_beginning(recipe)],
        check,
        inputs=[written, read, *([embedding(recipe)] if recipe.clip.enabled else [])],
    )
    text = Measure(
        "recaption text",
        pa.schema({"synthetic_words": pa.int32(), "synthetic_flaw": pa.string(), "synthetic_foreign": pa.float32()}),
        [recipe.caption.model_dump(include=set(read.options)), recipe.language.allow],
        lambda batch: batch.context.processes.call(_read, batch.values("synthetic_caption"), recipe),
        inputs=[checked],
    )
    if options.min_agreement is None:
        return [written, checked, text]
    columns, model = pa.schema({"agreement": pa.float64()}), options.agreement_model
    return [
        written,
        checked,
        text,
        Measure("agreement", columns, None, _agreement, inputs=[written, read], model=model),
    ]

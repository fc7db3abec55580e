"""Drops damaged images by their pixels, and those that score low."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve.recipe.heads.aesthetic import find_head
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.quality.checks import PIXEL_SCHEMA, failed_checks
from pairsieve_worker.stages import concepts, kind
from pairsieve_worker.stages.embedding import embedding, vectors
from pairsieve_worker.stages.load import LOAD

if TYPE_CHECKING:
    from pairsieve_worker.images.tensors import ImageTensors

_SCORE = pa.schema({"aesthetic_score": pa.float64()})


def _statistics(batch: Batch) -> dict[str, np.ndarray]:
    from pairsieve_worker.quality.pixels import pixel_statistics

    def measure(pictures: "ImageTensors") -> dict[str, np.ndarray]:
        with batch.context.models.device.turn(one_core=True):
            return pixel_statistics(pictures)

    parts = batch.over_pictures("the pixel checks", measure)
    return {name: np.concatenate([part[name] for part in parts]) for name in PIXEL_SCHEMA.names}


def _by_head(batch: Batch) -> dict[str, np.ndarray]:
    return {"aesthetic_score": batch.context.models.head.score(vectors(batch))}


def _by_contrast(batch: Batch) -> dict[str, np.ndarray]:
    return {"aesthetic_score": batch.sheet.numbers("contrast_score")[batch.rows]}


def measures(recipe: Recipe) -> list[Measure]:
    return concepts.screened(recipe, _own_measures(recipe))


def _own_measures(recipe: Recipe) -> list[Measure]:
    options = recipe.aesthetic
    pixels = Measure("pixels", PIXEL_SCHEMA, None, _statistics, reads_pixels=True, inputs=[LOAD], version=3)
    if options.score == "contrast":
        return [
            pixels,
            *kind.measures(recipe),
            Measure("aesthetic", _SCORE, "contrast", _by_contrast, inputs=[pixels]),
        ]
    needed = [pixels, *kind.measures(recipe)] if options.checks else kind.measures(recipe)
    if options.score == "head":
        head = find_head(options.head, recipe.clip.model, recipe.clip.pretrained)
        needed += [embedding(recipe), Measure("aesthetic", _SCORE, head.digest, _by_head, inputs=[embedding(recipe)])]
    return needed


def judge(judgement: Judgement) -> None:
    sheet, options = judgement.sheet, judgement.recipe.aesthetic
    may_be_photo = sheet.equals("kind", "photo") | ~sheet.present("kind")
    for reason, failed, detail in failed_checks(sheet.numbers, options, may_be_photo) if options.checks else ():
        judgement.drop(reason, failed, detail)
    if options.score != "none":
        judgement.cut("aesthetic_score", "low_score", "The aesthetic score", options.min_score, options.keep_top)


STAGE = Stage("aesthetic", judge, measures)

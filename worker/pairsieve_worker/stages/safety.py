"""Drops what looks like one of the unwanted concepts, or what an image classifier flags."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.judgement import Drop, Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.stages import concepts
from pairsieve_worker.stages.load import LOAD


def _classify(batch: Batch) -> dict[str, np.ndarray]:
    classifier, label = batch.context.models.classifier, batch.context.recipe.safety.label
    parts = batch.over_pictures("the safety model", lambda pictures: classifier.probability(pictures, label))
    return {"safety_score": np.concatenate(parts)}


def measures(recipe: Recipe) -> list[Measure]:
    if not recipe.safety.model:
        return concepts.measures(recipe)
    columns, label, model = pa.schema({"safety_score": pa.float64()}), recipe.safety.label.lower(), recipe.safety.model
    return [Measure("safety", columns, label, _classify, reads_pixels=True, inputs=[LOAD], model=model)]


def judge(judgement: Judgement) -> None:
    options, earlier = judgement.recipe.safety, len(judgement.drops)
    label = f"The probability of '{options.label}'" if options.model else "The safety score"
    judgement.cut("safety_score", "flagged", label, options.max_score, options.keep_top, sign=-1)
    if not options.model:
        judgement.drops[earlier:] = [_with_concept(drop, judgement.sheet) for drop in judgement.drops[earlier:]]


def _with_concept(drop: Drop, sheet: Sheet) -> Drop:
    return replace(
        drop, detail=lambda row: f"{drop.detail(row)} The concept is '{sheet.value('safety_concept', row)}'."
    )


STAGE = Stage("safety", judge, measures)

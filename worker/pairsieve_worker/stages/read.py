"""Drops rows that could not be parsed, and reads the caption of the others."""

from dataclasses import replace

import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve.recipe.text import CaptionOptions
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.text.captions import read_captions

_AS_IT_IS = CaptionOptions(repair=False, boilerplate=False)


def reading(recipe: Recipe) -> Measure:
    options = recipe.caption if recipe.caption.enabled else _AS_IT_IS
    return Measure(
        "caption",
        pa.schema({"caption": pa.string(), "words": pa.int32(), "flaw": pa.string()}),
        options.model_dump(include={"repair", "boilerplate", "phrases"}),
        lambda batch: batch.context.on_captions(read_captions, batch.values("raw_caption"), options),
        version=2,
    )


def repaired(recipe: Recipe) -> Measure:
    """As the input of what reads only the caption's text, which the rules on boilerplate leave alone."""
    measure = reading(recipe)
    return replace(measure, options=measure.options["repair"])


def judge(judgement: Judgement) -> None:
    sheet = judgement.sheet
    judgement.drop_as_told("problem", "problem_detail", sheet.equals("problem_stage", "read"))
    judgement.rescue(sheet.equals("flaw", "missing"))


STAGE = Stage("read", judge, lambda recipe: [reading(recipe)])

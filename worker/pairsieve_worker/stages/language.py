"""Drops captions that are confidently in another language."""

import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.stages.read import repaired
from pairsieve_worker.text.language import identify


def measures(recipe: Recipe) -> list[Measure]:
    allow = recipe.language.allow
    return [
        Measure(
            "language",
            pa.schema({"foreign": pa.float32(), "language": pa.string()}),
            allow,
            lambda batch: batch.context.on_captions(identify, batch.values("caption"), allow),
            inputs=[repaired(recipe)],
            version=2,
        )
    ]


def judge(judgement: Judgement) -> None:
    sheet, options = judgement.sheet, judgement.recipe.language
    foreign = sheet.numbers("foreign")
    judgement.drop(
        "other_language",
        foreign >= options.min_confidence,
        lambda row: (
            f"The caption reads as '{sheet.value('language', row)}', not {' or '.join(options.allow)}: "
            f"confidence {foreign[row]:.2f}, limit {options.min_confidence:g}."
        ),
    )


STAGE = Stage("language", judge, measures, skips_rescued=True)

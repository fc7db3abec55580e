"""The funnel, one file per stage."""

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.stages import (
    aesthetic,
    caption,
    clip,
    dedup,
    embedding,
    language,
    load,
    metadata,
    read,
    safety,
    size,
)

TEXT = [read.STAGE, caption.STAGE, language.STAGE, metadata.STAGE]
# These judge a pair by itself. Choosing among copies, and recaptioning the chosen, follow in `dedup.winners`.
ORDER = [*TEXT, load.STAGE, size.STAGE, aesthetic.STAGE, clip.STAGE, safety.STAGE, dedup.STAGE]


def active(recipe: Recipe, among: list[Stage] = ORDER) -> list[Stage]:
    stages = [stage for stage in among if stage.name in recipe.stages]
    return [*stages, embedding.FOR_EXPORT] if recipe.export.embeddings and among is ORDER else stages


def measures(recipe: Recipe, stages: list[Stage]) -> list[Measure]:
    """Each once, though several stages may share it."""
    return list({measure.name: measure for stage in stages for measure in stage.measures(recipe)}.values())

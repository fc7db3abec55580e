"""Says what screened a job's images for unsafe content."""

from pathlib import PurePath

from pairsieve.recipe import Recipe
from pairsieve.recipe.heads.screens import UNSAFE, find_screen
from pairsieve.schema.report import FunnelStage

_MOST_NAMED = 3


def safety_screen(recipe: Recipe, funnel: list[FunnelStage]) -> tuple[bool | None, str]:
    options = recipe.safety
    for stage in (stage for stage in funnel if stage.stage == "safety"):
        message = _what_screened(recipe, f"flagged {stage.dropped:,} of {stage.input:,} images")
        if 2 * stage.dropped <= stage.input or options.keep_top is not None:
            return True, message
        suspect = "safety.label" if options.model else "safety.concepts and safety.max_score"
        return False, f"{message} Most were flagged: check {suspect}."
    return None, f"Nothing screened the images for unsafe content. {_remedy(recipe)}"


def _what_screened(recipe: Recipe, flagged: str) -> str:
    options = recipe.safety
    if options.model:
        return f"{_shown(options.model)} {flagged} as '{options.label}'."
    screen = f"A screen by concepts on {_shown(recipe.clip.model)} {flagged}"
    if options.concepts == UNSAFE:
        return f"{screen} as sexual or gory. Its recall on unsafe images is unmeasured."
    named, more = options.concepts[:_MOST_NAMED], len(options.concepts[_MOST_NAMED:])
    concepts = " or ".join([*(f"'{concept}'" for concept in named), *([f"{more:,} more"] if more else [])])
    return f"{screen} as {concepts}. Its recall is unmeasured."


def _remedy(recipe: Recipe) -> str:
    if not recipe.load.enabled:
        return "None was opened."
    if not find_screen(recipe.clip.model, recipe.clip.pretrained):
        return f"The default screen is not calibrated for {_shown(recipe.clip.model)}; safety.model names a classifier."
    return "Set safety.enabled=true for the default screen, or name a classifier in safety.model."


def _shown(model: str) -> str:
    """A report gets passed on, so it tells no paths."""
    return PurePath(model).name if model.removeprefix("local-dir:").startswith("/") else model

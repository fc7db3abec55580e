"""Says what screened a job's images for unsafe content."""

from pairsieve.recipe import Recipe
from pairsieve.report import FunnelStage


def safety_screen(recipe: Recipe, funnel: list[FunnelStage]) -> tuple[bool | None, str]:
    for safety in (stage for stage in funnel if stage.stage == "safety"):
        message = (
            f"{recipe.safety.model} flagged {safety.dropped:,} of {safety.input:,} images as '{recipe.safety.label}'."
        )
        passed = 2 * safety.dropped <= safety.input or recipe.safety.keep_top is not None
        return passed, message if passed else f"{message} That is most of them: check safety.label."
    return None, "No model screened the images for unsafe content. Set safety.model to have one do so."

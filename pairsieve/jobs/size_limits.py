"""How many rows a job may have, given what its recipe makes one task hold."""

from pairsieve.recipe import Recipe


def undividing(recipe: Recipe) -> list[str]:
    """The options under which any row's verdict can hang on any other's, so that one task judges them all."""
    options = {
        "balance": recipe.balance.enabled,
        "export.splits": recipe.export.splits,
        "export.keep_names": recipe.export.keep_names and recipe.export.is_loose,
        "dedup.method=hash": recipe.dedup.enabled and recipe.dedup.method == "hash",
        "dedup.max_caption_repeats": recipe.dedup.compares_images and recipe.dedup.max_caption_repeats,
    }
    return [name for name, is_set in options.items() if is_set]

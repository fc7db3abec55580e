"""Listing the presets."""

from fastapi import APIRouter

from pairsieve.recipe.presets import PRESETS, Preset

router = APIRouter(prefix="/v1", tags=["Collections and presets"])


@router.get("/presets")
def get_presets() -> dict[str, Preset]:
    """The named recipes, each with the options in which it differs from the default."""
    return PRESETS

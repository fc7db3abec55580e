"""A stage that drops grey images. The API imports this too, so anything heavy is imported inside a function."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, Field

import pairsieve


class Options(BaseModel):
    side: int = Field(64, ge=1, le=1024, description="Images are shrunk to this many pixels a side first.")


def load_model() -> Callable[[np.ndarray], float]:
    """A real package would load its weights here."""
    return lambda pixels: float(np.ptp(pixels, axis=2).mean() / 255)


def score(batch: pairsieve.FilterBatch) -> list[float]:
    """How much colour an image has, from 0 to 1."""
    side = batch.options.side
    return [batch.model(np.asarray(image.resize((side, side)))) for image in batch.images]


STAGE = pairsieve.Filter("colourful", score, min=0.02, options=Options, model=load_model)

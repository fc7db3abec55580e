"""Recognises one photo with a different single character on each copy, as where prints are numbered."""

import torch
from torch import Tensor

from pairsieve_worker.dedup import thresholds


def only_numbered(features: dict[str, Tensor]) -> Tensor:
    limits = thresholds.NUMBERED_PRINT_LIMITS
    within = torch.stack([features[name].expm1() <= most for name, most in limits.items()]).all(0)
    upright = features["extent_down"] > features["extent_across"]
    return within & upright & (features["extent_down"].expm1() > thresholds.MIN_NUMBER_HEIGHT)

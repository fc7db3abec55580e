"""The one difference in both pictures that leaves them one: a single character, as where prints are numbered."""

import torch
from torch import Tensor

# The most of each feature, before its log. Set just above the values of one photo under the digits 1 to 8.
_MOST = {
    # A photo that is full of detail,
    "smooth": 0.1,
    "background": 0.1,
    # the same in both,
    "noise": 10,
    "repainted": 0,
    "hue_shift": 3,
    # but for one small mark.
    "marked": 20,
    "span": 0.2,
    "extent_across": 8.5,
}
_LEAST_HEIGHT = 6  # thumbnail pixels. A lower mark may be the changed part of a line of small words.


def only_numbered(features: dict[str, Tensor]) -> Tensor:
    within = torch.stack([features[name].expm1() <= most for name, most in _MOST.items()]).all(0)
    upright = features["extent_down"] > features["extent_across"]
    return within & upright & (features["extent_down"].expm1() > _LEAST_HEIGHT)

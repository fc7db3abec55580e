"""A look at half size, which rules out most look-alikes before they are judged."""

import torch
from torch import Tensor

from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.thumbnails.filters import blur, grid, rim, sample
from pairsieve_worker.dedup.thumbnails.overlay import fill_and_background

_REACH, _HIDDEN_WEIGHT = 0.97, 0.03  # as in `overlay`
_CELLS, _CELL_SIGMA = 20, 2.4
# Of the two pictures' detail in a cell: the correlation over which it agrees, and under which it differs.
_AGREEING, _DIFFERING = 0.85, 0.7
_LEAST_ENERGY = 2  # a cell differs only if both pictures have this much detail in it


def plainly_differ(small: Tensor, poses: Tensor) -> Tensor:
    """Whether more of their detail differs than agrees. `small` is the halved (inner, outer), and `poses` are exact."""
    side = small.shape[-1]
    inner, outer = torch.stack([small, fill_and_background(small)[0]], 2)
    places = grid(poses, side)
    levels, fill = torch.stack([inner, sample(outer, places)]).unbind(2)
    hidden = (places.abs().amax(1) >= _REACH) | (rim(side, small.device) >= _REACH) | (fill.amax(0) > 0)
    first, second = (levels - blur(levels, 1.4)) * (blur(hidden.float(), 1.3) < _HIDDEN_WEIGHT)
    own, other, common = blur(torch.stack([first * first, second * second, first * second]), _CELL_SIGMA, _CELLS)
    correlation = common * (own * other + 1e-3).rsqrt()
    agreeing = (correlation > _AGREEING).float().mean((1, 2))
    differing = ((correlation < _DIFFERING) & (torch.minimum(own, other) > _LEAST_ENERGY)).float().mean((1, 2))
    return torch.gt(differing, agreeing + thresholds.MAX_EXCESS_OF_DIFFERENCE)

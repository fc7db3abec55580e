"""Sharpness: how narrow the edges are in the sharpest part of a picture, in the most blurred direction."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

SIDE = 224
_TILES, _SAMPLES, _DIRECTIONS = 9, 12, 24
_FAINT = 8  # squared grey levels per pixel; a tile with less slope than this says little
_STRIPES = 0.01  # slope in the quietest direction over that in the busiest


def sharpness(grey: Tensor) -> Tensor:
    """Curvature over slope, which falls with an edge's width whatever its height. `grey` is (n, SIDE, SIDE).

    The sharpest tile counts as much as the whole picture, so a blurred background passes. Taking the worst direction
    finds motion blur.
    """
    kernels, steering = _filters(grey.device)
    derivatives = functional.conv2d(grey[:, None, 3:-3, 3:-3], kernels, stride=2)
    tiles = derivatives.view(-1, 10, _TILES, _SAMPLES, _TILES, _SAMPLES).permute(0, 2, 4, 1, 3, 5)
    tiles = tiles.reshape(len(grey), _TILES**2, 5, 2 * _SAMPLES**2)
    slope, curvature = ((tiles @ tiles.mT).flatten(2) @ steering).clamp_(min=0).chunk(2, dim=2)
    all_slope = slope.sum(1)
    best_tile, overall = (curvature / (slope + _FAINT)).amax(1), curvature.sum(1) / (all_slope + _FAINT)
    worst, best = (best_tile * overall).aminmax(dim=1)
    quietest, busiest = all_slope.aminmax(dim=1)
    # Stripes, as in a flag or a bare horizon, have edges in one direction only, so there the best direction counts.
    return torch.where(quietest < _STRIPES * busiest, best, worst) ** 0.25


@cache
def _filters(device: torch.device) -> tuple[Tensor, Tensor]:
    """Kernels for dx, dy, dxx, dxy and dyy, and the map from their products to mean squares in each direction."""
    value, first, second = torch.tensor([[1 / 6, 4 / 6, 1 / 6], [-0.5, 0, 0.5], [1, -2, 1]])
    pairs = [(value, first), (first, value), (value, second), (first, first), (second, value)]
    kernels = torch.stack([torch.outer(down, across) for down, across in pairs])
    # Each kernel twice, a diagonal step apart: at stride 2 they visit half the pixels, yet every row and column.
    kernels = torch.stack([functional.pad(kernels, sides) for sides in ((0, 1, 0, 1), (1, 0, 1, 0))], dim=1)
    angles = torch.arange(_DIRECTIONS) * torch.pi / _DIRECTIONS
    cos, sin = angles.cos(), angles.sin()
    mixes = torch.block_diag(torch.stack([cos, sin]), torch.stack([cos * cos, 2 * cos * sin, sin * sin]))
    steering = (mixes[:, None] * mixes).flatten(0, 1) / (2 * _SAMPLES**2)
    return kernels.view(10, 1, 4, 4).to(device), steering.to(device)

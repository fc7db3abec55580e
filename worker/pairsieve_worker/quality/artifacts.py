"""What only unscaled pixels show: noise, and the grid left by heavy compression or by enlarging without smoothing."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

SIDE = 64
_SPAN = 1024
# No two windows share a row or a column, so that together they cross as many lines of a grid as they can.
_PLACES = np.array([[0, 3], [1, 6], [2, 1], [3, 4], [4, 7], [5, 2], [6, 5], [7, 0]])
_PERIODS = slice(2 * _SPAN // 32, 2 * _SPAN * 10 // 41)  # from 32 pixels down to 4.1
# The weight of colour noise in `noise`. A coarsely noisy photo has 6 levels of it or more, an aerial city view under 1.
_COLOUR_GRAIN = 0.25
_UNSEEN, _GLARING = 3, 12  # the range to which steps in grey level are clamped; decoders differ by less than 3


def window_corners(sizes: np.ndarray) -> np.ndarray:
    """(n, 8, 2): the (top, left) of each window, for images whose (height, width) are `sizes`."""
    room = (sizes.clip(SIDE, _SPAN) - SIDE)[:, None]
    corners: np.ndarray = (sizes - _SPAN).clip(0)[:, None] // 2 + room * _PLACES // _PLACES.max()
    return corners


def measure(grey: Tensor, redness: Tensor, corners: np.ndarray) -> dict[str, Tensor]:
    """`grey` and `redness` (red less green) are (n, 8, SIDE, SIDE): the windows at `corners`."""
    changes = torch.stack([grey.mT, grey], dim=1).diff()
    sizes = changes.abs()
    # A step is flat on both sides and, unlike a thin line, ends at another level than it began.
    net = (changes[..., 1:-3] + changes[..., 2:-2]).add_(changes[..., 3:-1]).abs_()
    steps = torch.minimum(net, sizes[..., 2:-2]).sub_(sizes[..., :-4] + sizes[..., 4:], alpha=2)
    variation = sizes.sum((1, 3, 4)).mean(1) / SIDE**2
    profiles = steps.clamp_(_UNSEEN, _GLARING).mean(3) - _UNSEEN
    stepping = profiles.mean((2, 3))
    changing = sizes.clamp_(_UNSEEN, _GLARING).mean((1, 2, 3, 4)) - (_UNSEEN - 0.03)
    grain = _floor(grey, lag=2, cell=31) - _floor(functional.avg_pool2d(grey, 4), lag=1, cell=7)
    return {
        "noise": grain + _COLOUR_GRAIN * _floor(redness, lag=2, cell=31),
        "grid": (_regular_part(profiles, corners) / (stepping[..., None] + 0.03)).amin(1).amax(1),
        "step_share": stepping.mean(1) / changing,
        "variation": variation,
    }


def _floor(grey: Tensor, lag: int, cell: int) -> Tensor:
    """The standard deviation of white noise that would explain the quietest cell.

    Noise leaves no cell flat. Nor does a texture such as gravel, but only noise fades when the image is shrunk.
    """
    down = grey[..., lag:, :] - grey[..., :-lag, :]
    twist = (down[..., lag:] - down[..., :-lag]).abs_()
    return functional.avg_pool2d(twist, cell, divisor_override=round(1.6 * cell**2)).amin((1, 2, 3))


def _regular_part(profiles: Tensor, corners: np.ndarray) -> Tensor:
    """(n, 2, periods): how much of the stepping, down and across, repeats at each period beyond what chance gives.

    Windows are put back at their places in the image: a pixel grid stays in phase across them, and a brick wall not.
    """
    places = (corners - corners.min(1, keepdims=True)).transpose(0, 2, 1)[..., None] + np.arange(profiles.shape[3])
    index = torch.from_numpy(places).flatten(2).to(profiles.device, non_blocking=True)
    centred = (profiles - profiles.mean(3, keepdim=True)).flatten(2)
    line = profiles.new_zeros(len(profiles), 2, 2 * _SPAN).scatter_add_(2, index, centred)
    spectrum: Tensor = torch.fft.rfft(line)[..., _PERIODS].abs() / centred.shape[2]
    # Rounding makes the periods down and across differ a little.
    return functional.max_pool1d(spectrum, 5, stride=1).sub_(spectrum.mean(2, keepdim=True), alpha=1.6)

"""How a picture uses the range from black to white."""

import torch
from torch import Tensor
from torch.nn import functional

_WHITE, _CLIPPED, _BLOCK = 245, 248, 4
_PALE, _NEARLY_WHITE = 128, 225
# The share of a subject that is pale, with a clipped channel. Most overexposed COCO photos have more, and a crawl's
# subjects on a white ground under half as much.
_BLEACHED_BY_BURNING = 0.1


def measure(view: Tensor) -> dict[str, Tensor]:
    """`view` is (n, 3, side, side) uint8. Channels count one by one, so red on green is not low contrast."""
    lows, highs = view.amin((2, 3)), view.amax((2, 3))
    return {
        "brightest": highs.amax(1).float(),
        "tonal_range": (highs - lows).amax(1).float(),
        "overexposure": _overexposure(view, darkest=lows.amin(1)),
    }


def _overexposure(view: Tensor, darkest: Tensor) -> Tensor:
    """The clipped share of the picture, times how much that looks like overexposure and not a white background.

    Overexposure ("burning") puts white next to shaded areas all over the picture, or lifts the darkest level. Text and
    flat colour have no shading, and a white sky or backdrop touches the subject only along its outline.
    """
    low, high = view.amin(1), view.amax(1)
    rows = low.unflatten(1, (-1, _BLOCK))
    top = rows.amax(2).unflatten(2, (-1, _BLOCK)).amax(3)
    spread = top - rows.amin(2).unflatten(2, (-1, _BLOCK)).amin(3)
    toned = top < _WHITE - 15  # darker than the gaps in fine print
    shaded = toned & (spread > 12)
    flat_colour = toned & (spread <= 4) & (high[:, ::_BLOCK, ::_BLOCK] > 30)
    near_white = functional.max_pool2d(top.float(), 5, stride=1, padding=2) >= _WHITE
    eaten, shading, flat = _share(torch.stack([shaded & near_white, shaded, flat_colour]))
    burning = torch.maximum(eaten / (shading + 4 * flat + 0.03), (darkest / 255) ** 1.5)
    rim = torch.stack([low[:, 2], low[:, -3], low[:, :, 2], low[:, :, -3]], dim=1)
    on_white = ((rim >= _WHITE).mean(2, dtype=torch.float32) > 0.95).sum(1) >= 3  # a subject may run off one side
    return _share(high >= _CLIPPED) * burning * ~on_white * _bleaching(low, high, rim)


def _bleaching(low: Tensor, high: Tensor, rim: Tensor) -> Tensor:
    """From 0 to 1. Overexposure clips one channel first, which makes colours pale. A white ground alone does not.

    Where the outline is not mostly white there is no such ground, and this is 1.
    """
    coloured = low < _NEARLY_WHITE
    bleached = _share((high >= _CLIPPED) & coloured & (low > _PALE)) / (_share(coloured) + 0.01)
    has_white_ground = _share(rim >= _NEARLY_WHITE) > 0.5
    return torch.where(has_white_ground, (bleached / _BLEACHED_BY_BURNING).clamp(max=1), 1)


def _share(mask: Tensor) -> Tensor:
    return mask.mean((-2, -1), dtype=torch.float32)

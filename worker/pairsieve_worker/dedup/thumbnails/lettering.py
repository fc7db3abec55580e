"""Finds thin strokes on a plain ground, which is how print looks in a thumbnail, legible or not."""

import torch
from torch import Tensor
from torch.nn import functional

# In levels of 255. Chosen among 32 settings, for telling 57 screenshots and receipts from 254 photos.
_INK = 30  # a stroke differs from its ground by more than this
_EVEN = 6  # the ground beneath a stroke varies by less
_CALM = 5  # bare ground varies by less
_BAND = 8  # levels are grouped in bands this wide, and three neighbouring bands count as one ground


def lettering(luma: Tensor) -> Tensor:
    """How much print each uint8 picture holds: the share of it in strokes under 5 pixels wide on an even ground.

    A stroke is weighted by how much bare ground of its level the picture has: a page has margins, and grass has none.
    """
    luma = luma.short()
    both = torch.stack([luma, -luma])  # dark print, then light
    grounds = -_largest(-_largest(both, 2), 2)
    strokes = (grounds - both > _INK) & (_spread(grounds, 2) < _EVEN)
    calm = (_spread(luma, 1) < _CALM).flatten(-2) / luma.shape[-1] ** 2
    bare = calm.new_zeros(*luma.shape[:-2], 256 // _BAND + 2).scatter_add(-1, _bands(luma) + 1, calm)
    bare = bare.unfold(-1, 3, 1).sum(-1).expand(2, *bare.shape[:-1], -1)
    return (bare.gather(-1, _bands(grounds.abs())) * strokes.flatten(-2)).mean(-1).amax(0)


def _bands(levels: Tensor) -> Tensor:
    return (levels // _BAND).long().flatten(-2)


def _spread(planes: Tensor, reach: int) -> Tensor:
    return _largest(planes, reach) + _largest(-planes, reach)


def _largest(planes: Tensor, reach: int) -> Tensor:
    """The maximum within `reach` pixels. On a CPU this is several times faster than pooling."""
    side = planes.shape[-1]
    planes = functional.pad(planes, (reach,) * 4, value=-256)
    for axis in (-1, -2):
        largest = planes.narrow(axis, 0, side)
        for shift in range(1, 2 * reach + 1):
            largest = largest.maximum(planes.narrow(axis, shift, side))
        planes = largest
    return planes

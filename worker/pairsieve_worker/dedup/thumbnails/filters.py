"""Filters and warps for batches of square planes, shaped (..., side, side)."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from pairsieve_worker.images.fingerprint import CELLS

_CELL_SIGMA = 2.5  # pixels
_SMALLEST_WEIGHT = 1e-5
_BANDED_FROM, _BAND = 80, 32  # pixels: of the result, and of the picture


def centres(side: int, device: torch.device) -> Tensor:
    """Where the pixels of a row lie, when the picture reaches from -1 to 1."""
    return torch.linspace(1 / side - 1, 1 - 1 / side, side, device=device)


def gaussian(places: Tensor, side: int, sigma: float) -> Tensor:
    """(..., side): weights that read a row at `places` through a blur of `sigma` pixels."""
    distance = (places[..., None] - centres(side, places.device)) * side / 2
    weights = torch.softmax(-0.5 * (distance / sigma) ** 2, -1)
    # A CPU multiplies denormal numbers a hundred times slower.
    return weights * (weights > _SMALLEST_WEIGHT)


def blur(planes: Tensor, sigma: float, side: int | None = None) -> Tensor:
    """Blur by `sigma` pixels, and resample to `side` if it is given."""
    shape = planes.shape[-1], side or planes.shape[-1], sigma
    if not planes.is_cpu or shape[1] < _BANDED_FROM:
        weights = _blur_weights(*shape, planes.device)
        return weights @ (planes @ weights.T)
    across = torch.cat([planes[..., read] @ weights.T for read, weights in _bands(*shape)], -1)
    return torch.cat([weights @ across[..., read, :] for read, weights in _bands(*shape)], -2)


def cells(planes: Tensor) -> Tensor:
    """Local means, on the coarse grid on which thumbnails are compared."""
    return blur(planes, _CELL_SIGMA, CELLS)


def texture(planes: Tensor, sigma: float, side: int | None = None) -> Tensor:
    """Detail about `sigma` pixels wide, at one contrast everywhere, so that no bright mark or frame dominates."""
    smooth = blur(planes, sigma, side)
    return texture_of_blurred(smooth, sigma * (smooth.shape[-1] / planes.shape[-1]))


def texture_of_blurred(smooth: Tensor, sigma: float) -> Tensor:
    detail = smooth - blur(smooth, 2 * sigma)
    return detail * (blur(detail * detail, 2.5 * sigma) + 2).rsqrt()


def slopes(planes: Tensor) -> tuple[Tensor, Tensor]:
    """The change per pixel across and down; zero along the rim."""
    across = functional.pad(planes[..., 2:] - planes[..., :-2], (1, 1))
    down = functional.pad(planes[..., 2:, :] - planes[..., :-2, :], (0, 0, 1, 1))
    return across / 2, down / 2


def grid(poses: Tensor, side: int) -> Tensor:
    """(n, 2, side, side): the x and y to which each of the (n, 3, 3) affine `poses` takes each pixel."""
    return (poses[:, :2] @ points(side, poses.device)).view(-1, 2, side, side)


def sample(planes: Tensor, places: Tensor) -> Tensor:
    """(n, channels, side, side) `planes` read at a `grid`."""
    return functional.grid_sample(planes, places.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)


@cache
def points(side: int, device: torch.device) -> Tensor:
    """(3, side * side): x, y and 1 for each pixel."""
    y, x = torch.meshgrid(centres(side, device), centres(side, device), indexing="ij")
    return finished(torch.stack([x, y, torch.ones_like(x)]).flatten(1))


@cache
def rim(side: int, device: torch.device) -> Tensor:
    """(side, side): 0 in the middle of a picture and 1 at its edge."""
    return finished(points(side, device)[:2].abs().amax(0).view(side, side))


@cache
def _blur_weights(side: int, new_side: int, sigma: float, device: torch.device) -> Tensor:
    return finished(gaussian(centres(new_side, device), side, sigma))


@cache
def _bands(side: int, new_side: int, sigma: float) -> list[tuple[slice, Tensor]]:
    """Most of a blur's weights are 0, which a CPU had better skip. Each band has those of the pixels that it reads."""
    bands = _blur_weights(side, new_side, sigma, torch.device("cpu")).split(_BAND * new_side // side)
    reads = [slice(int(read[0]), int(read[-1]) + 1) for read in (band.any(0).nonzero()[:, 0] for band in bands)]
    return [(read, band[:, read].contiguous()) for read, band in zip(reads, bands, strict=True)]


def finished(constant: Tensor) -> Tensor:
    """Wait until a GPU has computed a tensor that is to be cached: other threads read it from other CUDA streams."""
    if constant.is_cuda:
        torch.cuda.current_stream(constant.device).synchronize()
    return constant

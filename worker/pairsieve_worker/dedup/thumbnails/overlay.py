"""Two thumbnails laid over each other, pixel on pixel."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pairsieve_worker.dedup.thumbnails.filters import blur, grid, rim, sample, texture, texture_of_blurred
from pairsieve_worker.dedup.thumbnails.refine import refine
from pairsieve_worker.images.fingerprint import CELLS

# Distances are from the middle of a picture (0) to its edge (1).
_LAST_PIXEL = 0.99  # the outermost pixels lie beyond this, and are not compared
_CLEARLY_OUTSIDE = 1.03
_HIDDEN_WEIGHT = 0.03  # a pixel is shared if hidden ones make up less of its surroundings
_DIFFERENT_LEVELS = 20
_FILLED_SHARE = 0.003  # the least that counts as having fill
# The uncropped pose replaces the estimate if it is this near, and has under so many times its misfit, so far out.
_NEAR_STRAIGHT, _STRAIGHT_MISFIT, _MISFIT_WITHIN = 0.15, 1.02, 0.85
# A graphic's background: this share of the picture is at its commonest level, and so are the corners.
_BACKGROUND_SHARE, _BACKGROUND_LEVELS, _BACKGROUND_CORNER_LEVELS = 0.5, 2.5, 5
# Fill: the corners agree, this share of the outline is near their level, and it lies away from the middle.
_FILL_CORNER_LEVELS, _FILL_OUTLINE_SHARE, _FILL_LEVELS, _FILL_START = 30, 0.35, 8, 0.55


@dataclass(frozen=True)
class Overlay:
    """Pairs of pictures on the outer one's pixels. A leading axis of 2 means (inner, outer)."""

    poses: Tensor
    luma: Tensor
    """(2, n, side, side)"""
    chroma: Tensor
    """(2, n, 2, CELLS, CELLS)"""
    residual: Tensor
    """(n, side, side): outer minus inner luma, beyond what a tone curve and a blur explain."""
    detail: Tensor
    """(2, n, side, side): the fine detail of each picture, the inner's in the outer's tone."""
    shared: Tensor
    """(n, side, side): 1 where both pictures show content."""
    margin: Tensor
    """(n, side, side): 1 where both pictures reach but one has fill, in which a caption may stand."""
    surplus: Tensor
    """How much more content the outer picture shows than the inner, as a share of its area."""
    padding: Tensor
    """The same for fill: a frame, or the corners that a rotation leaves."""
    framed: Tensor
    """Either picture has fill."""
    background: Tensor
    """(2, n): the share of each picture's content that has one and the same grey level."""


def halved(luma: Tensor) -> Tensor:
    return blur(luma, 1.4, luma.shape[-1] // 2)


def exact_poses(luma: Tensor, small: Tensor, poses: Tensor) -> Tensor:
    """From `poses` that are right to a few pixels. `small` is `halved(luma)`."""
    for (inner, outer), steps in ((texture(luma, 2.8, luma.shape[-1] // 4), 6), (texture_of_blurred(small, 0.7), 5)):
        _, poses = refine(inner, outer, poses, steps)
    return _straighten(small, poses)


def lay_over(luma: Tensor, chroma: Tensor, poses: Tensor) -> Overlay:
    """`luma` and `chroma` are those of unpacked thumbnails, and `poses` are exact."""
    side, luma = luma.shape[-1], luma.float()
    back = torch.linalg.inv_ex(poses).inverse
    fill, background = fill_and_background(luma)

    places = grid(back, side)
    moved = sample(torch.stack([luma[0], fill[0]], 1), places)
    reach, inner_fill = places.abs().amax(1), moved[:, 1] > 0
    absent = (reach > 1 - 1 / side) | inner_fill
    hidden = absent | (fill[1] > 0) | (rim(side, luma.device) > _LAST_PIXEL)
    shared = (blur(hidden.float(), 1.3) < _HIDDEN_WEIGHT).float()
    luma = blur(torch.stack([moved[:, 0], luma[1]]), 0.7)

    chroma = blur(chroma.float() - 128, 0.5)
    chroma[0] = sample(chroma[0], grid(back, CELLS))
    differs = (luma[1] - luma[0]).abs() > _DIFFERENT_LEVELS
    outer_only = (fill[1] == 0) & ((reach > _CLEARLY_OUTSIDE) | (inner_fill & differs))
    inner_only = (fill[1] > 0) & ~absent & differs
    # The part of the inner picture past the outer's edge is not seen. It is taken for fill if the picture has any.
    beyond, filled = area(poses) - (reach < 1).float().mean((1, 2)), fill.mean((2, 3)) > _FILLED_SHARE
    surplus = (outer_only.float() - inner_only.float()).mean((1, 2)) - beyond * ~filled[0]
    padding = (((fill[1] > 0) & ((reach > 1) | differs)).float() - (inner_fill & differs).float()).mean((1, 2))
    padding -= beyond * filled[0] * (padding < _FILLED_SHARE)
    margin = ((reach < 1 - 3 / side) & (rim(side, luma.device) < _LAST_PIXEL)) * (1 - shared)
    residual = _residual(luma, shared)
    toned = torch.stack([luma[1] - residual, luma[1]])
    detail = (toned - blur(toned, 1.8)) * shared
    return Overlay(poses, luma, chroma, residual, detail, shared, margin, surplus, padding, filled.any(0), background)


def area(poses: Tensor) -> Tensor:
    """The inner picture's area over the outer's."""
    return (poses[:, 0, 0] * poses[:, 1, 1] - poses[:, 0, 1] * poses[:, 1, 0]).abs()


def _straighten(small: Tensor, poses: Tensor) -> Tensor:
    """Most copies are not cropped at all. Where that fits as well, it is more exact than any estimate."""
    straight = torch.eye(3, device=poses.device) * torch.ones_like(poses)
    straight[:, 0, 0] = poses[:, 0, 0].sign()
    inner, outer = small - blur(small, 2)
    middle = rim(inner.shape[-1], inner.device) < _MISFIT_WITHIN

    def misfit(poses: Tensor) -> Tensor:
        seen = sample(outer[:, None], grid(poses, inner.shape[-1]))[:, 0]
        return torch.sum((seen - inner).abs() * middle, (1, 2))

    near = (poses - straight).abs().amax((1, 2)) < _NEAR_STRAIGHT
    return torch.where((near & (misfit(straight) < _STRAIGHT_MISFIT * misfit(poses)))[:, None, None], straight, poses)


def fill_and_background(luma: Tensor) -> tuple[Tensor, Tensor]:
    """Fill has the level of all corners and much of the outline, and is not the background of a graphic."""
    side = luma.shape[-1]
    corners = luma[..., :: side - 1, :: side - 1].flatten(2).sort().values[..., None, None]
    colour = corners[:, :, 1]
    middle = luma[..., side // 6 : -side // 6 : 5, side // 6 : -side // 6 : 5].flatten(2)
    commonest = middle.mode(2).values[..., None, None]
    level = ((luma - commonest).abs() < _BACKGROUND_LEVELS).float()
    is_flat = level.mean((2, 3), keepdim=True) > _BACKGROUND_SHARE
    is_background = ((commonest - colour).abs() < _BACKGROUND_CORNER_LEVELS) & is_flat
    alike = (luma - colour).abs() < _FILL_LEVELS
    outline = torch.cat([alike[..., :: side - 1, :], alike[..., :: side - 1].mT], 2).float().mean((2, 3), keepdim=True)
    framed = (
        (corners[:, :, 3] - corners[:, :, 0] < _FILL_CORNER_LEVELS) & (outline > _FILL_OUTLINE_SHARE) & ~is_background
    )
    fill = (framed & alike & (rim(side, luma.device) > _FILL_START)).float()
    return fill, (level * (1 - fill)).sum((2, 3)) / (1 - fill).sum((2, 3))


def _residual(luma: Tensor, shared: Tensor) -> Tensor:
    """Fit the change from inner to outer as a curve of the level plus a blur along each axis, ignoring outliers."""
    level, change = luma[0] / 128 - 1, luma[1] - luma[0]
    bend_across = functional.pad(level.diff(2, dim=2), (1, 1))
    bend_down = functional.pad(level.diff(2, dim=1), (0, 0, 1, 1))
    terms = torch.stack([torch.ones_like(level), level, level * level, level**3, 8 * bend_across, 8 * bend_down], 1)
    few, wanted, counted = (planes[..., ::3, ::3].flatten(2) for planes in (terms, change[:, None], shared[:, None]))
    weights = counted / (1 + (wanted / 40) ** 2)
    for _ in range(3):
        weighted = few * weights
        normal = weighted @ few.mT + 0.05 * torch.eye(6, device=luma.device)
        factors = torch.linalg.solve_ex(normal, weighted @ wanted.mT).result.mT
        weights = counted / (1 + ((wanted - factors @ few) / 6) ** 2)
    residual: Tensor = (change - (factors @ terms.flatten(2)).view_as(level)) * shared
    return residual

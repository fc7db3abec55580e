"""How two overlaid pictures differ, as a few numbers a pair."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pairsieve_worker.dedup.thumbnails.filters import blur, cells, points, rim
from pairsieve_worker.dedup.thumbnails.overlay import Overlay
from pairsieve_worker.images.fingerprint import CELLS

# A cell's energy is the mean square of its fine detail, both pictures' added up. Its error is that of their difference.
_MARKED_ERROR, _MARKED_ENERGY_FLOOR = 0.25, 20  # a cell is marked if error > share * (energy + floor)
_AGREEING_ERROR, _AGREEING_ENERGY = 0.15, 2  # it agrees if error < share * energy, and energy > the least
_SMOOTH_ENERGY = 0.3  # it is smooth if one picture has less
_FULLY_SEEN = 0.9  # the share of a cell that both pictures must show
_STRONG_CHANGE = 8  # levels
_COLOURED_CHROMA, _GREY_SHARE = 4, 0.002  # a picture is grey if less than this share of it has more chroma
# From the middle (0) to an edge (1): where banners begin, and where corners do, along both axes.
_BANNER_START, _CORNER_START = 0.68, 0.45
# The changes of level and of colour from which a flat, clean cell is shaded or repainted. Detail and noise add to them.
_SHADED_LEVEL, _SHADED_COLOUR = 3.5, 6
_REPAINTED_LEVEL, _REPAINTED_COLOUR = 12, 9
_EDGE_DISCOUNT = 0.05  # a change of colour counts less by this much for each unit of colour variation around it


@dataclass(frozen=True)
class Evidence:
    """Shares are of the area that both pictures show. A cell is marked where their fine detail disagrees.

    network.json knows the fields by these names.
    """

    smooth: Tensor
    """The share with no detail in either picture."""
    agreeing: Tensor
    """The share with the same detail in both."""
    noise: Tensor
    """The detail that differs outside the marks, over all detail there."""
    peak: Tensor
    """The largest difference of one pixel, over the contrast around it."""
    marked: Tensor
    marked_inside: Tensor
    """The marked share away from the corners and edges where logos and banners go."""
    span: Tensor
    """The share of the width, or of the height, that has marks."""
    depth: Tensor
    """The largest change of level, over the pictures' range."""
    lighter: Tensor
    """From -1 to 1: whether the marks make the outer picture only darker or only lighter."""
    busier: Tensor
    """From -1 to 1: whether the marks' detail is all in the inner picture or all in the outer."""
    sharper: Tensor
    """From -1 to 1: how much more fine detail the outer picture has than the inner, away from marks."""
    greyer: Tensor
    """Where one picture has no colour, the share of the other that has; negative if the inner is the grey one."""
    shaded: Tensor
    """The share, away from marks, whose level or colour differs."""
    repainted: Tensor
    """The same, beyond what a change of tone, tint or saturation explains."""
    hue_shift: Tensor
    """The change of colour in the 1% of cells where it is largest, unless one picture is grey."""
    dyed: Tensor
    """The same, beyond what a tint or a change of saturation explains."""
    stained: Tensor
    """The same for the level, beyond what a tone curve explains."""
    relit: Tensor
    """The mean change of level."""
    paler: Tensor
    """The mean strength of colour in the picture that has less."""
    richer: Tensor
    """The same in the other."""


def weigh(overlay: Overlay) -> Evidence:
    def total(values: Tensor) -> Tensor:
        return values.sum((-2, -1))

    def balance(values: Tensor) -> Tensor:
        return total(values * marks) / (total(values.abs() * marks) + 1e-3)

    shared, residual = overlay.shared, overlay.residual
    inner, outer = overlay.detail
    error = outer - inner
    inner_energy, outer_energy, error_energy = (cells(detail * detail) for detail in (inner, outer, error))
    energy, seen = inner_energy + outer_energy, cells(shared)
    marks = error_energy > _MARKED_ERROR * (energy + _MARKED_ENERGY_FLOOR)
    clear = ((seen > _FULLY_SEEN) & (functional.max_pool2d(marks.float(), 3, 1, 1) == 0)).float()
    contrast = functional.interpolate((energy / 2).sqrt()[:, None], scale_factor=4, mode="bilinear")[:, 0]
    strong = residual - residual.clamp(-_STRONG_CHANGE, _STRONG_CHANGE)
    detail = total(overlay.luma[..., 2::4, 1:].diff(dim=3)[..., 1::4].square() * clear)
    darkest, lightest = overlay.luma[..., ::2, ::2].flatten(2).aminmax(dim=2)
    levels = (lightest - darkest).amin(0) + 1

    shade = cells((overlay.luma[1] - overlay.luma[0]) * shared).abs()
    strength = overlay.chroma.square().sum(2).sqrt()
    coloured = total((strength > _COLOURED_CHROMA) * seen) / (total(seen) + 1)
    grey = coloured < _GREY_SHARE
    either_grey = grey.any(0)[:, None, None]
    hue = (overlay.chroma[1] - overlay.chroma[0]).square().sum(1).sqrt() * ~either_grey * seen
    edges = _variation(overlay.chroma).amax(0)
    # Programs weigh red, green and blue differently when they make a picture grey.
    leeway = _REPAINTED_LEVEL + 0.5 * strength.amax(0) * either_grey + 2.5 * error_energy.sqrt()
    stain = cells(residual).abs()
    grain = stain[:, ::2, ::2].flatten(1).median(1).values[:, None, None]
    dye = _unexplained_colour(overlay, clear)
    shaded = (shade > _SHADED_LEVEL + 6 * grain + 0.5 * energy.sqrt()) | (hue > _SHADED_COLOUR + 0.2 * edges)
    repainted = (stain > leeway) | (dye > _REPAINTED_COLOUR + 0.3 * edges + error_energy.sqrt())

    axes = points(CELLS, marks.device)[:2].abs().view(2, CELLS, CELLS)

    def share(where: Tensor) -> Tensor:
        return total(where * seen) / (total(seen) + 1)

    def worst(values: Tensor) -> Tensor:
        return values.flatten(1).topk(CELLS**2 // 100).values.mean(1)

    paler, richer = share(strength).aminmax(dim=0)
    return Evidence(
        smooth=share(torch.minimum(inner_energy, outer_energy) < _SMOOTH_ENERGY),
        agreeing=share((energy > _AGREEING_ENERGY) & (error_energy < _AGREEING_ERROR * energy)),
        noise=total(error_energy * clear) / (total((energy + 2) * clear) + 1e-3),
        peak=(error.abs() / (4 + contrast).maximum(0.035 * levels[:, None, None])).amax((1, 2)),
        marked=share(marks),
        marked_inside=share(marks & (rim(CELLS, marks.device) < _BANNER_START) & (axes.amin(0) < _CORNER_START)),
        span=torch.maximum(marks.any(1).sum(1), marks.any(2).sum(1)) / CELLS,
        depth=residual.abs().amax((1, 2)) / levels,
        lighter=balance(cells(strong * strong.abs())),
        busier=balance(outer_energy - inner_energy),
        sharper=(detail[1] - detail[0]) / (detail.sum(0) + 1),
        greyer=(coloured[0] - coloured[1]) * grey.any(0),
        shaded=share(shaded * clear),
        repainted=share(repainted * clear),
        hue_shift=worst(hue / (1 + _EDGE_DISCOUNT * edges)),
        dyed=worst(dye * seen / (1 + _EDGE_DISCOUNT * edges)),
        stained=worst(stain * clear),
        relit=share(shade),
        paler=paler,
        richer=richer,
    )


def _variation(chroma: Tensor) -> Tensor:
    """How much colour changes around each cell: JPEG smears it there."""
    return (chroma - blur(chroma, 1.2)).square().sum(2).sqrt() * 2


def _unexplained_colour(overlay: Overlay, clear: Tensor) -> Tensor:
    """One picture's colour that is neither a share of the other's nor a tint that follows the level (sepia)."""
    level, weights = overlay.luma[1, :, 2::4, 2::4].flatten(1) / 128 - 1, clear.flatten(1)[:, None]
    tints, chroma = torch.stack([torch.ones_like(level), level, level * level], 1), overlay.chroma.flatten(3)
    normal = (tints * weights) @ tints.mT + torch.eye(3, device=level.device)
    chroma = chroma - chroma @ (tints * weights).mT @ torch.linalg.inv_ex(normal).inverse @ tints
    common = (chroma[0] * chroma[1] * weights).sum((1, 2), keepdim=True).clamp(min=0)
    power = (chroma * chroma * weights).sum((2, 3), keepdim=True) + 1
    pale, vivid = torch.where(power[0] < power[1], chroma, chroma.flip(0))
    unexplained: Tensor = (pale - common / power.amax(0) * vivid).square().sum(1).sqrt().view_as(clear)
    return unexplained

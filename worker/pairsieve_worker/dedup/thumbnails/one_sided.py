"""Whether what differs between two overlaid pictures was added to one of them, or is in each.

A watermark adds ink of one colour to one picture. Other words, another design or a moved subject show in both.
"""

import torch
from torch import Tensor
from torch.nn import functional

from pairsieve_worker.dedup.thumbnails.filters import blur, cells, centres, rim
from pairsieve_worker.dedup.thumbnails.overlay import Overlay
from pairsieve_worker.images.fingerprint import CELLS

# Resizing and JPEG move a pixel by some levels, plus a share of the contrast around it. Only what exceeds that is ink.
_NOISE_LEVELS, _NOISE_SHARE = 3, 0.4
_OWN_DETAIL_LEVELS = 2  # by which one picture's detail must exceed the other's
_MARGIN_EDGE_RATIO, _MARGIN_EDGE_LEVELS = 1.5, 3  # the same for an edge in a margin
_SOLID_LEVELS, _SOLID_SHARE = 4, 0.8  # a cell is solid where more than this share of it has that much ink
_INSIDE = 0.6  # from the middle (0) to an edge (1)


def one_sided_differences(overlay: Overlay) -> dict[str, Tensor]:
    """Each amount is measured in both pictures, and given as the larger (`more_`) and the smaller (`less_`)."""
    residual, detail = overlay.residual, overlay.detail.abs()
    contrast = blur(detail, 1.5)
    ink = (torch.stack([residual, -residual]) - (_NOISE_LEVELS + _NOISE_SHARE * torch.minimum(*contrast))).relu_()
    changed, excess = ink[0] + ink[1], detail[0] - detail[1]
    own_detail = (torch.stack([excess, -excess]) * changed.sign() - _OWN_DETAIL_LEVELS).relu_()
    edges = functional.pad(overlay.luma.diff(dim=-1).abs(), (0, 1))
    in_margin = (edges - _MARGIN_EDGE_RATIO * edges.flip(0) - _MARGIN_EDGE_LEVELS).relu_() * overlay.margin
    found = {}
    for name, planes in (("ink", ink), ("own_detail", own_detail), ("margin", in_margin)):
        by_cell = cells(planes).flatten(2)
        for how, amounts in (("mean", by_cell.mean(2) * 100), ("peak", by_cell.amax(2) * 4)):
            found[f"less_{name}_{how}"], found[f"more_{name}_{how}"] = amounts.aminmax(dim=0)
    # Letters are thin. A print covers whole cells, and a logo does so only near an edge.
    covered = (cells((changed > _SOLID_LEVELS).float()) - _SOLID_SHARE).relu_()
    found["solid"] = covered.sum((1, 2))
    found["solid_inside"] = (covered * (rim(CELLS, covered.device) < _INSIDE)).sum((1, 2))

    # Ink drives a picture towards one level, whatever lay beneath. The other picture keeps the scene's variety.
    weights = (changed + 1e-6) / (changed + 1e-6).sum((1, 2), keepdim=True)
    toned = torch.stack([overlay.luma[1] - residual, overlay.luma[1]])
    level = (toned * weights).sum((2, 3))
    variety = ((toned.square() * weights).sum((2, 3)) - level.square()).relu().sqrt()
    beneath = (contrast * weights).sum((2, 3))
    for name, amounts in (("level", level / 25), ("variety", variety), ("detail_beneath", beneath)):
        found[f"less_{name}"], found[f"more_{name}"] = amounts.aminmax(dim=0)
    # How the lighter picture's detail compares with the darker's: white lettering is both lighter and busier.
    found["lighter_is_busier"] = (level[1] - level[0]).sign() * (beneath[1] - beneath[0]) / (beneath.sum(0) + 1)
    for name, axis in (("across", 1), ("down", 2)):
        profile = weights.sum(axis)
        places = centres(profile.shape[1], profile.device)
        found[f"extent_{name}"] = 1 / profile.square().sum(1)
        found[f"off_centre_{name}"] = (profile * places.abs()).sum(1)
    return found

"""The network's inputs for a pair of thumbnails. They carry no sign, so none tells which picture is which."""

import torch
from torch import Tensor

from pairsieve_worker.dedup.thumbnails.evidence import Evidence
from pairsieve_worker.dedup.thumbnails.one_sided import one_sided_differences
from pairsieve_worker.dedup.thumbnails.overlay import Overlay

# Shares matter from about a thousandth, so they are given in thousandths and then read on a log scale.
_PER_MILLE = 1000
_BACKDROP_LEVELS = 4  # within which the outline counts as one level


def features(overlay: Overlay, evidence: Evidence, sizes: Tensor, lettering: Tensor) -> dict[str, Tensor]:
    """By name, one number for each pair. `sizes` (width, height) start with (inner, outer)."""
    shares = {name: getattr(evidence, name) for name in ("noise", "marked", "marked_inside", "shaded", "repainted")}
    shares |= {"lettering": lettering, "greyer": evidence.greyer} | _framing(overlay, sizes)
    plainly = {name: value for name, value in vars(evidence).items() if name not in shares}
    plainly |= {"background": overlay.background.amax(0), "least_background": overlay.background.amin(0)}
    plainly |= {"backdrop": _backdrop(overlay.luma[1])}
    plainly |= {"shared": overlay.shared.mean((1, 2)), "framed": overlay.framed.float()}
    plainly |= {"same_size": (sizes[0] == sizes[1]).all(1).float(), "coarse": 160 / sizes.amin((0, 2)).clamp(min=80)}
    unsigned = {name: (value * _PER_MILLE).abs() for name, value in shares.items()}
    unsigned |= {name: value.abs() for name, value in plainly.items()}
    return {
        name: value.sign() * value.abs().log1p() for name, value in (unsigned | one_sided_differences(overlay)).items()
    }


def _framing(overlay: Overlay, sizes: Tensor) -> dict[str, Tensor]:
    """How the two frames lie. A crop stays inside its original, while a second shot drifts past the first's edge."""
    poses = overlay.poses
    scales = poses.diagonal(dim1=1, dim2=2)[:, :2].abs()
    stretch, aspects = scales[:, 0] / scales[:, 1], sizes[..., 0] / sizes[..., 1]
    return {
        "overhang": ((poses[:, :2, 2].abs() + scales).amax(1) - 1).clamp(min=0),
        "zoom": 1 - scales.amin(1),
        "turn": poses[:, 0, 1].abs() + poses[:, 1, 0].abs(),
        "uneven": torch.minimum((stretch - 1).abs(), (stretch * aspects[1] / aspects[0] - 1).abs()),
    }


def _backdrop(luma: Tensor) -> Tensor:
    """The share of the outline that is near its median level: most of it for a product shot, little for a scene."""
    outline = torch.cat([luma[:, 2], luma[:, -3], luma[:, :, 2], luma[:, :, -3]], 1)
    return ((outline - outline.median(1, keepdim=True).values).abs() < _BACKDROP_LEVELS).float().mean(1)

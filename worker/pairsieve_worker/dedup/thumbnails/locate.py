"""The first pass: every crop and mirror of one sketch is tried against another, in a few matrix products."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from pairsieve_worker.dedup.thumbnails.filters import centres, finished, gaussian, texture

_SCALES = (1.1, 1, 0.9, 0.81, 0.73, 0.65, 0.57)
_STEP = 0.15  # between two shifts, as a share of the scale
_OVERHANG = 0.08  # how far the inner picture may shift past the outer's edge
# (scale, centre) of each stretch of one axis that the inner picture may cover; the two axes are chosen freely.
_SPANS = [
    (scale, shift * _STEP * scale)
    for scale in _SCALES
    for most in [round((max(1 - scale, 0) + _OVERHANG) / (_STEP * scale))]
    for shift in range(-most, most + 1)
]
_SIDE, _PATCH_SIDE, _WAVES = 24, 12, 8
_PATCH_SHARE = 0.8  # only the middle of the inner picture is sought, which is clear of frames and banners
_SAMPLING_SIGMA = 0.45  # pixels
_EVEN_ZOOM_BONUS = 0.05


@dataclass(frozen=True)
class _Weights:
    spans: Tensor
    cut: Tensor
    """(patch side, side): reads the patch from the inner picture."""
    look: Tensor
    """(spans, patch side, side): reads the same patch from the outer picture, if the inner covers that span."""
    waves: Tensor
    """(waves, patch side): the slowest cosines across a patch, those that a mirror leaves alone first."""
    bonus: Tensor
    """(spans, spans): favours an even zoom."""


def locate(sketches: Tensor) -> tuple[Tensor, Tensor]:
    """(correlation, pose) for each of (2, n) sketches inside its partner.

    There are four guesses for each: the best crop, the best mirrored crop, no crop, and no crop but a mirror.
    """
    weights, count = _weights(sketches.device), 2 * sketches.shape[1]
    patch = weights.cut @ texture(sketches, 1.1, _SIDE).flatten(0, 1) @ weights.cut.T
    scene = texture(sketches.flip(0), 0.85, _SIDE).flatten(0, 1)
    best = _scores(patch, scene, weights).flatten(2).argmax(2)
    y, x = best // len(_SPANS), best % len(_SPANS)

    uncropped = patch.roll(count // 2, 0)[:, None]
    windows = torch.cat([weights.look[y] @ scene[:, None] @ weights.look[x].mT, uncropped, uncropped], 1)
    patches = torch.stack([patch, patch.flip(2)] * 2, 1)
    poses = torch.eye(3, device=scene.device).repeat(count, 4, 1, 1)
    poses[:, :2, 0, ::2], poses[:, :2, 1, 1:] = weights.spans[x], weights.spans[y]
    poses[:, 1::2, 0, 0] *= -1
    correlation = torch.cosine_similarity(patches.flatten(2), windows.flatten(2), dim=2)
    return correlation.view(2, -1, 4), poses.view(2, -1, 4, 3, 3)


def _scores(patch: Tensor, scene: Tensor, weights: _Weights) -> Tensor:
    """(n, mirror, span down, span across). Resampling is separable, so one product scores all pairings of spans."""
    look, halves = weights.look, (2 * len(patch), -1, len(_SPANS))
    down = (patch @ weights.waves.T).mT.reshape(-1, _PATCH_SIDE) @ look.permute(1, 2, 0).flatten(1)
    across = torch.einsum("nrc,swc->nwrs", scene, weights.waves @ look)
    even, odd = (down.view(halves).mT @ across.reshape(halves)).unflatten(0, (-1, 2)).unbind(1)
    reach = look.mean(1)
    scale = weights.bonus * (reach @ (scene * scene) @ reach.T + 0.1).rsqrt()
    return torch.stack([even + odd, even - odd], 1) * scale[:, None]


@cache
def _weights(device: torch.device) -> _Weights:
    spans, own = torch.tensor(_SPANS, device=device), centres(_PATCH_SIDE, device)
    places = spans[:, :1] * own * _PATCH_SHARE + spans[:, 1:]
    orders = torch.arange(_WAVES, device=device).view(-1, 2).T.reshape(-1, 1)
    return _Weights(
        spans,
        cut=gaussian(own * _PATCH_SHARE, _SIDE, _SAMPLING_SIGMA),
        look=gaussian(places, _SIDE, _SAMPLING_SIGMA) * (places.abs() < 1)[..., None],
        waves=torch.nn.functional.normalize(torch.cos(orders * (own + 1) * torch.pi / 2)),
        bonus=finished(1 + _EVEN_ZOOM_BONUS * (spans[:, :1] == spans[:, 0])),
    )

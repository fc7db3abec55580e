"""Whether two thumbnails show one picture, and which is the better copy. docs/dedup.md explains the method."""

from typing import NamedTuple

import torch
from torch import Tensor

from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.thumbnails.evidence import Evidence, weigh
from pairsieve_worker.dedup.thumbnails.features import features
from pairsieve_worker.dedup.thumbnails.glance import plainly_differ
from pairsieve_worker.dedup.thumbnails.lettering import lettering
from pairsieve_worker.dedup.thumbnails.network import Network
from pairsieve_worker.dedup.thumbnails.numbered_prints import only_numbered
from pairsieve_worker.dedup.thumbnails.overlay import Overlay, area, exact_poses, halved, lay_over


class Ruling(NamedTuple):
    """One value for each pair."""

    same: Tensor
    """As far as thumbnails can tell."""
    lead: Tensor
    """1 if the first is the better copy, -1 if the second, or 0."""
    marked: Tensor
    """1 if the first has a mark that the second lacks, -1 the other way round, or 0."""
    needs_files: Tensor
    """The pictures hold print, so they are merged only after their files have been compared."""
    wants_files: Tensor
    """They are graphics or things on a backdrop, whose files are compared too if they are at hand."""
    poses: Tensor
    """The first picture's exact pose in the second."""


def glance(luma: Tensor, poses: Tensor) -> tuple[Tensor, Tensor]:
    """Whether each pair is worth judging, and the inner picture's exact pose in the outer. `align` gives `poses`."""
    swapped, order = _inner_first(poses)
    luma = luma[order].float()
    small = halved(luma)
    exact = exact_poses(luma, small, _turned(poses, swapped))
    return ~plainly_differ(small, exact), exact


def judge(luma: Tensor, chroma: Tensor, sizes: Tensor, poses: Tensor, exact: Tensor, network: Network) -> Ruling:
    """The leading axis of `luma`, `chroma` and `sizes` (width, height) is (first, second). `glance` gives `exact`."""
    found, ruling = examine(luma, chroma, sizes, poses, exact)
    return ruling._replace(same=ruling.same & (network.same(found) | only_numbered(found)))


def examine(
    luma: Tensor, chroma: Tensor, sizes: Tensor, poses: Tensor, exact: Tensor
) -> tuple[dict[str, Tensor], Ruling]:
    """The network's inputs, and a ruling by the fixed rules alone. The network cannot merge what those refuse."""
    swapped, order = _inner_first(poses)
    first_is_outer = 2 * swapped - 1
    overlay = lay_over(luma[order], chroma[order], exact)
    evidence, print_held = weigh(overlay), lettering(luma[order][0])
    marked, flat = evidence.marked > thresholds.MIN_MARKED_SHARE, overlay.background.amin(0) > thresholds.FLAT_SHARE
    in_common = (evidence.agreeing > evidence.marked) | (evidence.marked == 0)
    return features(overlay, evidence, sizes[order], print_held), Ruling(
        same=in_common & ~(marked & (flat | (print_held > thresholds.LETTERING_OF_PAGE))),
        lead=_outer_lead(overlay, evidence) * first_is_outer,
        marked=evidence.busier.sign() * marked * first_is_outer,
        needs_files=(print_held > thresholds.LETTERING_OF_PRINT) & ~marked,
        wants_files=flat,
        poses=_turned(exact, swapped),
    )


def _inner_first(poses: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Where the first picture is the outer one, and the index that makes (first, second) into (inner, outer)."""
    swapped = area(poses) > 1
    return swapped, (torch.stack([swapped, ~swapped]).long(), torch.arange(len(poses), device=poses.device))


def _turned(poses: Tensor, swapped: Tensor) -> Tensor:
    return torch.where(swapped[:, None, None], torch.linalg.inv_ex(poses).inverse, poses)


def _outer_lead(overlay: Overlay, evidence: Evidence) -> Tensor:
    """1 if the outer picture is better, -1 if the inner, or 0. The first merit that is over its threshold decides."""
    merits = (
        (overlay.surplus, thresholds.MIN_EXTRA_CONTENT),
        (-evidence.greyer, thresholds.MIN_EXTRA_COLOUR),
        (-evidence.busier.sign() * evidence.marked, thresholds.MIN_MARKED_SHARE),
        (-overlay.padding, thresholds.MIN_EXTRA_FRAME),
        (evidence.sharper, thresholds.MIN_EXTRA_SHARPNESS),
    )
    lead = torch.zeros_like(overlay.surplus)
    for merit, threshold in merits:
        lead = 2 * lead + merit.sign() * (merit.abs() > threshold)
    return lead.sign()

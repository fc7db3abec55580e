"""Whether two thumbnails show one picture, and which is the better copy. docs/dedup.md explains the method."""

from typing import NamedTuple

import torch
from torch import Tensor

from pairsieve_worker.dedup.thumbnails.evidence import Evidence, weigh
from pairsieve_worker.dedup.thumbnails.features import features
from pairsieve_worker.dedup.thumbnails.lettering import lettering
from pairsieve_worker.dedup.thumbnails.network import Network
from pairsieve_worker.dedup.thumbnails.numbered_prints import only_numbered
from pairsieve_worker.dedup.thumbnails.overlay import Overlay, area, lay_over

# From this much `lettering`, a difference may be too small for a thumbnail. 57 real screenshots and receipts all had
# more, as did under a tenth of 254 photos. Few photos have as much as a page, on which no mark is a watermark.
_SOME_PRINT, _PAGE = 0.001, 0.005
_FLAT = 0.5  # a picture that is over half one level is a graphic, or a thing on a backdrop
# The least difference in each merit that is no accident of resizing, as measured on edited COCO photos.
_MORE_SHOWN, _MORE_COLOUR, _MARKED, _MORE_FRAME, _SHARPER = 0.03, 0.02, 0.004, 0.005, 0.2


class Ruling(NamedTuple):
    """One value for each pair."""

    same: Tensor
    """As far as thumbnails can tell."""
    lead: Tensor
    """1 if the first is the better copy, -1 if the second, or 0."""
    marked: Tensor
    """1 if the first has a mark that the second lacks, -1 the other way round, or 0."""
    must_look: Tensor
    """The pictures hold print, so they are one only if their files show it."""
    may_look: Tensor
    """They are graphics or things on a backdrop, whose files are compared too where they can be had."""
    poses: Tensor
    """The first picture's exact pose in the second."""


def judge(luma: Tensor, chroma: Tensor, sizes: Tensor, poses: Tensor, network: Network) -> Ruling:
    """The leading axis of `luma`, `chroma` and `sizes` (width, height) is (first, second). `align` gives `poses`."""
    found, ruling = examine(luma, chroma, sizes, poses)
    return ruling._replace(same=ruling.same & (network.same(found) | only_numbered(found)))


def examine(luma: Tensor, chroma: Tensor, sizes: Tensor, poses: Tensor) -> tuple[dict[str, Tensor], Ruling]:
    """What the network is fitted on and decides by, and a ruling that refuses only what it may not allow."""
    swapped = area(poses) > 1
    order = torch.stack([swapped, ~swapped]).long(), torch.arange(len(poses), device=poses.device)
    first_is_outer = 2 * swapped - 1

    def turned(poses: Tensor) -> Tensor:
        return torch.where(swapped[:, None, None], torch.linalg.inv_ex(poses).inverse, poses)

    overlay = lay_over(luma[order], chroma[order], turned(poses))
    evidence, print_held = weigh(overlay), lettering(luma[order][0])
    marked, flat = evidence.marked > _MARKED, overlay.background.amin(0) > _FLAT
    in_common = (evidence.agreeing > evidence.marked) | (evidence.marked == 0)
    return features(overlay, evidence, sizes[order], print_held), Ruling(
        same=in_common & ~(marked & (flat | (print_held > _PAGE))),
        lead=_outer_lead(overlay, evidence) * first_is_outer,
        marked=evidence.busier.sign() * marked * first_is_outer,
        must_look=(print_held > _SOME_PRINT) & ~marked,
        may_look=flat,
        poses=turned(overlay.poses),
    )


def _outer_lead(overlay: Overlay, evidence: Evidence) -> Tensor:
    """Each merit counts only when it is beyond doubt, and outweighs all that follow it."""
    merits = (
        (overlay.surplus, _MORE_SHOWN),
        (-evidence.greyer, _MORE_COLOUR),
        (-evidence.busier.sign() * evidence.marked, _MARKED),
        (-overlay.padding, _MORE_FRAME),
        (evidence.sharper, _SHARPER),
    )
    lead = torch.zeros_like(overlay.surplus)
    for merit, doubt in merits:
        lead = 2 * lead + merit.sign() * (merit.abs() > doubt)
    return lead.sign()

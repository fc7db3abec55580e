"""Makes a rough pose exact, by inverse compositional Lucas-Kanade steps."""

import torch
from torch import Tensor

from pairsieve_worker.dedup.thumbnails.filters import grid, points, rim, sample, slopes

# From the middle of a picture (0) to its edge (1): how far the inner and the outer picture are used.
_INNER_REACH, _OUTER_REACH = 0.9, 0.97
_LARGEST_CHANGE = 0.1  # of any entry of a pose, in one step
_LONGER, _SHORTER, _LONGEST_STRIDE = 1.25, 0.4, 2.5


def refine(inner: Tensor, outer: Tensor, poses: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """(correlation, pose) between two `texture`s. A step that helps makes the next longer; any other is undone."""
    side, device = inner.shape[-1], inner.device
    jacobian = (torch.stack(slopes(inner), 1).flatten(2)[:, :, None] * (points(side, device) * side / 2)).flatten(1, 2)
    middle, wanted = rim(side, device).flatten() < _INNER_REACH, inner.flatten(1)
    damping = torch.eye(6, device=device) * side

    def look(poses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        places = grid(poses, side)
        shared = (middle & (places.abs().amax(1).flatten(1) < _OUTER_REACH)).float()
        seen, own = sample(outer[:, None], places).flatten(1) * shared, wanted * shared
        correlation = (seen * own).sum(1) / (seen.norm(dim=1) * own.norm(dim=1) + 1e-3)
        return correlation, seen - own, shared

    def step(error: Tensor, shared: Tensor) -> Tensor:
        # Pixels that disagree, as under a watermark, get little weight.
        weighted = jacobian * (shared / (1 + error * error))[:, None]
        solved: Tensor = torch.linalg.solve_ex(weighted @ jacobian.mT + damping, weighted @ error[..., None]).result
        return solved.view(-1, 2, 3)

    best, error, shared = look(poses)
    direction, stride = torch.zeros_like(poses[:, :2]), (1 + 3 * (1 - best)).clamp(max=2)[:, None, None]
    helped = torch.ones_like(stride, dtype=torch.bool)
    for _ in range(steps):
        direction = torch.where(helped, step(error, shared), direction)
        tried = poses - poses[:, :, :2] @ (direction * stride).clamp(-_LARGEST_CHANGE, _LARGEST_CHANGE)
        correlation, error, shared = look(tried)
        helped = (correlation > best)[:, None, None]
        best, poses = torch.maximum(best, correlation), torch.where(helped, tried, poses)
        stride = torch.where(helped, (stride * _LONGER).clamp(max=_LONGEST_STRIDE), stride * _SHORTER)
    return best, poses

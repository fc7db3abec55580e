"""Makes a rough pose exact, by inverse compositional Lucas-Kanade steps."""

import torch
from torch import Tensor

from pairsieve_worker.dedup.thumbnails.filters import grid, points, rim, sample, slopes


def refine(inner: Tensor, outer: Tensor, poses: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """(correlation, pose) between two `texture`s. A step that helps makes the next longer; any other is undone."""
    side, device = inner.shape[-1], inner.device
    jacobian = (torch.stack(slopes(inner), 1).flatten(2)[:, :, None] * (points(side, device) * side / 2)).flatten(1, 2)
    middle, wanted = rim(side, device).flatten() < 0.9, inner.flatten(1)
    damping = torch.eye(6, device=device) * side

    def look(poses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        places = grid(poses, side)
        shared = (middle & (places.abs().amax(1).flatten(1) < 0.97)).float()
        seen, own = sample(outer[:, None], places).flatten(1) * shared, wanted * shared
        correlation = (seen * own).sum(1) / (seen.norm(dim=1) * own.norm(dim=1) + 1e-3)
        return correlation, seen - own, shared

    def step(error: Tensor, shared: Tensor) -> Tensor:
        # Pixels that disagree, as under a watermark, get little say.
        weighted = jacobian * (shared / (1 + error * error))[:, None]
        solved: Tensor = torch.linalg.solve_ex(weighted @ jacobian.mT + damping, weighted @ error[..., None]).result
        return solved.view(-1, 2, 3)

    best, error, shared = look(poses)
    direction, stride = torch.zeros_like(poses[:, :2]), (1 + 3 * (1 - best)).clamp(max=2)[:, None, None]
    helped = torch.ones_like(stride, dtype=torch.bool)
    for _ in range(steps):
        direction = torch.where(helped, step(error, shared), direction)
        tried = poses - poses[:, :, :2] @ (direction * stride).clamp(-0.1, 0.1)
        correlation, error, shared = look(tried)
        helped = (correlation > best)[:, None, None]
        best, poses = torch.maximum(best, correlation), torch.where(helped, tried, poses)
        stride = torch.where(helped, (stride * 1.25).clamp(max=2.5), stride * 0.4)
    return best, poses

"""A batch of decoded images of any sizes on one device, and the fixed-size views that measurements read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_CANVAS_PIXELS = 64_000_000


class ImageTensors:
    """Upright RGB images as uint8 tensors of shape (3, height, width), at working size (see `images.decode`)."""

    def __init__(self, images: Sequence[Tensor]) -> None:
        self.images = list(images)
        self.device = self.images[0].device
        self.sizes = np.array([image.shape[1:] for image in self.images])
        self._views: dict[tuple[int, bool], Tensor] = {}

    def __len__(self) -> int:
        return len(self.images)

    def resized(self, side: int, crop: bool = False) -> Tensor:
        """(n, 3, side, side) uint8, by Pillow's bicubic filter: squashed, or the centre square if `crop`."""
        if (side, crop) not in self._views:
            tensors = ImageTensors([_centre_square(image) for image in self.images]) if crop else self
            resize = tensors._resize_together if self.device.type == "cuda" else tensors._resize_each
            self._views[side, crop] = resize(side)
        return self._views[side, crop]

    def windows(self, corners: np.ndarray, side: int) -> Tensor:
        """(n, k, 3, side, side) uint8: unscaled squares whose (top, left) corners are `corners`, shaped (n, k, 2).

        Past an image's edge, its last row or column repeats.
        """
        height, width = self._on_device(self.sizes).T[:, :, None, None]
        top, left = self._on_device(corners).permute(2, 0, 1)[..., None]
        steps = torch.arange(side, device=self.device)
        y, x = torch.minimum(top + steps, height - 1), torch.minimum(left + steps, width - 1)
        rows = self._plane_starts[:, None, :, None] + (y * width)[:, :, None, :]
        return self._flat[rows[..., None] + x[:, :, None, None, :]]

    def _resize_each(self, side: int) -> Tensor:
        resized = [
            functional.interpolate(image[None], (side, side), mode="bicubic", antialias=True) for image in self.images
        ]
        return torch.cat(resized).contiguous()

    def _resize_together(self, side: int) -> Tensor:
        """Two matrix products for many images at once, where a kernel launch per image would idle a GPU."""
        dtype = torch.float16 if self.device.type == "cuda" else torch.float32
        tallest, widest = (int(length) for length in -(-self.sizes.max(0) // 8) * 8)
        lengths, which = np.unique(self.sizes, return_inverse=True)
        weights = _bicubic_weights(self._on_device(lengths), side, max(tallest, widest)).to(dtype)
        down, across = self._on_device(which.reshape(-1, 2)).T
        height, width = self._on_device(self.sizes).T[:, :, None]
        y = torch.minimum(torch.arange(tallest, device=self.device), height - 1)
        row_starts = (self._plane_starts[:, :, None] + (y * width)[:, None, :]).flatten(1)
        # A row is read at the widest image's length; what lies past its own end meets weights of zero.
        every_row = self._flat.unfold(0, widest, 1)
        step = max(1, _CANVAS_PIXELS // (tallest * widest))
        resized = []
        for part in (slice(start, start + step) for start in range(0, len(self), step)):
            narrow = every_row[row_starts[part]].to(dtype) @ weights[across[part], :, :widest].mT
            narrow = narrow.clamp_(0, 255).unflatten(1, (3, tallest))
            resized.append((weights[down[part], None, :, :tallest] @ narrow).round_().clamp_(0, 255).byte())
        return torch.cat(resized)

    @cached_property
    def _flat(self) -> Tensor:
        padding = self.images[0].new_zeros(int(self.sizes[:, 1].max()) + 8)
        # One call, where a reshape for each image would give up the GIL and queue for it hundreds of times.
        flat: Tensor = torch._utils._flatten_dense_tensors([*self.images, padding])
        return flat

    @cached_property
    def _plane_starts(self) -> Tensor:
        areas = np.repeat(self.sizes.prod(1), 3)
        return self._on_device((areas.cumsum() - areas).reshape(-1, 3))

    def _on_device(self, numbers: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(numbers, np.int64)).to(self.device, non_blocking=True)


def _centre_square(image: Tensor) -> Tensor:
    side = min(image.shape[1:])
    top, left = ((length - side) // 2 for length in image.shape[1:])
    return image[:, top : top + side, left : left + side]


def _bicubic_weights(lengths: Tensor, side: int, padded: int) -> Tensor:
    """(len(lengths), side, padded): for each length, the matrix that resamples it to `side`."""
    scale = (lengths / side)[:, None, None]
    source = torch.arange(padded, device=lengths.device) + 0.5
    centres = (torch.arange(side, device=lengths.device)[:, None] + 0.5) * scale
    x = ((source - centres) / scale.clamp(min=1)).abs_().clamp_(max=2)
    weights = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    weights *= source < lengths[:, None, None]
    return weights / weights.sum(2, keepdim=True)

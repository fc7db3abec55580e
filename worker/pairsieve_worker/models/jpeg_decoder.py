"""Decodes batches of plain JPEGs on a GPU: nvJPEG, through TorchCodec. Where that fails, Pillow takes its place."""

import io
import logging
import threading

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from pairsieve_worker.images.tensors import wait_for

log = logging.getLogger(__name__)

_MOST_FAILURES = 5  # batches in a row
_TRIAL_SIZE = 211, 317  # no multiple of a JPEG's blocks
_TRIAL_LEVELS = 3  # the mean difference from Pillow that rounding and another way of upsampling colour may make


class DecoderFailed(RuntimeError):
    """It has been logged, if it is the first."""


class JpegDecoder:
    """Before its first batch, it must decode a few trial files as Pillow does."""

    def __init__(self, device: torch.device) -> None:
        self.is_usable = True
        self._device = device
        self._has_passed = self._has_warned = False
        self._failures = 0
        self._lock = threading.Lock()

    def decode(self, files: list[np.ndarray], sizes: np.ndarray) -> list[Tensor]:
        """`sizes` has the (height, width) of each. One file that nvJPEG refuses fails the whole batch."""
        try:
            with self._lock:
                if not self._has_passed:
                    self._pass_trial()
            images = self._decode(files, sizes)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # a library that does not load raises many kinds
            self._note(error)
            raise DecoderFailed from error
        self._failures = 0
        return images

    def _decode(self, files: list[np.ndarray], sizes: np.ndarray) -> list[Tensor]:
        from torchcodec.decoders import decode_jpeg

        # It waits for this thread's queued kernels too, but keeps a core busy meanwhile.
        wait_for(self._device)
        images = list(decode_jpeg(list(map(torch.from_numpy, files)), mode="RGB", device=self._device))
        if [image.shape for image in images] != [(3, *size) for size in sizes.tolist()]:
            raise ValueError("An image came out at another size than its header gives.")
        return images

    def _pass_trial(self) -> None:
        files = [_trial_file(subsampling) for subsampling in ("4:4:4", "4:2:2", "4:2:0")]
        images = self._decode([np.frombuffer(file, np.uint8) for file in files], np.array([_TRIAL_SIZE] * len(files)))
        for file, image in zip(files, images, strict=True):
            expected = np.asarray(Image.open(io.BytesIO(file)), np.int16)
            if np.abs(image.permute(1, 2, 0).cpu().numpy() - expected).mean() > _TRIAL_LEVELS:
                raise ValueError("A trial file came out with other pixels than Pillow's.")
        self._has_passed = True

    def _note(self, error: Exception) -> None:
        with self._lock:
            self._failures += 1
            self.is_usable &= self._has_passed and self._failures < _MOST_FAILURES
            if not self._has_warned:
                self._has_warned = True
                taken = f"each batch that it refuses, and all after {_MOST_FAILURES} in a row"
                log.warning(
                    "The GPU's JPEG decoder (torchcodec) failed, so Pillow decodes %s, which is slower: %s",
                    taken if self.is_usable else "all images",
                    str(error).strip().partition("\n")[0],
                )


def _trial_file(subsampling: str) -> bytearray:
    """Smooth, and unlike itself when turned or with its channels swapped."""
    coarse, file = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8), io.BytesIO()
    image = Image.fromarray(coarse).resize(_TRIAL_SIZE[::-1], Image.Resampling.BICUBIC)
    image.save(file, "JPEG", quality=90, subsampling=subsampling)
    return bytearray(file.getvalue())

"""A sketch's coarse layout as a unit vector, which is the same for its mirror image."""

import numpy as np

from pairsieve_worker.images.fingerprint import SKETCH_SIDE

_SIDE, _AT_ONCE = SKETCH_SIDE // 2, 1024


def outlines(sketches: np.ndarray) -> np.ndarray:
    """No sketches give no columns."""
    found = np.empty((len(sketches), _SIDE**2 if sketches.size else 0), np.float32)
    for start in range(0, len(sketches) if sketches.size else 0, _AT_ONCE):
        pixels = sketches[start : start + _AT_ONCE, : SKETCH_SIDE**2].reshape(-1, _SIDE, 2, _SIDE, 2)
        lines = pixels[:, :, 0].astype(np.float32) + pixels[:, :, 1]
        small = (lines[..., 0] + lines[..., 1]) / 4
        left, right = np.split(small - small.mean((1, 2), keepdims=True), 2, 2)
        halves = np.concatenate([left + right[..., ::-1], np.abs(left - right[..., ::-1])], 2)
        vectors = halves.reshape(len(small), -1) + 1  # the constant gives a blank picture a direction too
        found[start : start + _AT_ONCE] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return found

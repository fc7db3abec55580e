"""Compares two image files at full size, where thumbnails cannot show a changed figure. This runs in subprocesses."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from pairsieve.schema.rows import Ref
from pairsieve.sources.fetch import read_images
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.images.decode import decode
from pairsieve_worker.images.load import unchanged

_LONGEST_SIDE, _MOST_PIXELS = 4096, 1_200_000  # of a decoded file, and of what is compared
_BLUR = 0.9  # pixels: hides how each file was resampled, and leaves a character 6 pixels high its shape
_RIM = 4  # pixels along an edge, where filters see past it
_SAMPLE, _STEPS = 8000, 6  # edge pixels that the fits read, and Lucas-Kanade steps
_EDGE_STEEPNESS = 0.15  # of the steepest, from which a pixel counts as an edge
_USUAL_QUANTILE = 0.9  # of the differences at edges


@dataclass(frozen=True)
class Original:
    """An image file, with what was measured when it was loaded."""

    file: Ref | bytes
    sha256: str
    file_bytes: int
    width: int
    height: int


def same_at_full_size(task: tuple[Original, Original, np.ndarray]) -> bool:
    """Whether two files show the same, given the first's pose in the second."""
    worst, usual = differences(_grey(task[0]), _grey(task[1]), task[2])
    return worst < min(thresholds.FULL_SIZE_FLOOR + thresholds.FULL_SIZE_FACTOR * usual, thresholds.FULL_SIZE_CEILING)


def differences(first: Image.Image, second: Image.Image, pose: np.ndarray) -> tuple[float, float]:
    """The largest difference anywhere, and the usual one at edges: compression is everywhere, an edit in one place."""
    scales = np.hypot(*pose[:2, :2])
    size = np.minimum(first.size, second.size * scales)
    size = (size * min(1, (_MOST_PIXELS / size.prod()) ** 0.5)).round().clip(min=4 * _RIM)
    other_size = (size / scales).round()
    levels, other = _smooth(first, size), _smooth(second, other_size)
    down, across = np.gradient(levels)
    steepness = np.abs(down) + np.abs(across)
    places = np.flatnonzero(steepness >= _EDGE_STEEPNESS * steepness.max())
    edges = np.unravel_index(places[:: len(places) // _SAMPLE + 1], levels.shape)

    warp = _to_pixels(other_size) @ pose @ np.linalg.inv(_to_pixels(size))
    warp = _refined(warp, levels[edges], across[edges], down[edges], edges, other)
    moved = Image.fromarray(other).transform(
        levels.shape[::-1], Image.Transform.AFFINE, warp[:2].ravel().tolist(), Image.Resampling.BILINEAR, fillcolor=-1
    )
    shared = ndimage.minimum_filter(np.asarray(moved) >= 0, 2 * _RIM + 1, mode="constant")
    seen = tuple(axis[shared[edges]] for axis in edges)
    if not len(seen[0]):
        return np.inf, 0
    # Fit a change of brightness, contrast and sharpness, and keep only the difference that it leaves.
    terms = [np.ones_like(levels), levels, *(ndimage.correlate1d(levels, [1, -2, 1], axis) for axis in (0, 1))]
    error = np.asarray(moved) - levels
    factors = np.linalg.lstsq(np.stack([term[seen] for term in terms], 1), error[seen])[0]
    error = np.abs(error - sum(factor * term for factor, term in zip(factors, terms, strict=True))) * shared
    return float(error.max()), float(np.quantile(error[seen], _USUAL_QUANTILE))


def _refined(
    warp: np.ndarray,
    levels: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    edges: tuple[np.ndarray, ...],
    other: np.ndarray,
) -> np.ndarray:
    """A pose from thumbnails is right to about a pixel here. Lucas-Kanade steps bring it to a fraction of one."""
    points = np.stack([edges[1] + 0.5, edges[0] + 0.5, np.ones(len(levels))])
    terms = np.concatenate([across * points, down * points, [levels, points[2]]]).T
    for _ in range(_STEPS):
        error = ndimage.map_coordinates(other, (warp @ points)[1::-1] - 0.5, order=1, cval=np.nan) - levels
        seen = ~np.isnan(error)
        warp[:2] -= warp[:2, :2] @ np.linalg.lstsq(terms[seen], error[seen])[0][:6].reshape(2, 3)
    return warp


def _to_pixels(size: np.ndarray) -> np.ndarray:
    return np.array([[size[0] / 2, 0, size[0] / 2], [0, size[1] / 2, size[1] / 2], [0, 0, 1]])


def _smooth(image: Image.Image, size: np.ndarray) -> np.ndarray:
    levels = np.asarray(image.resize((int(size[0]), int(size[1])), Image.Resampling.LANCZOS), np.float32)
    smooth: np.ndarray = ndimage.gaussian_filter(levels, _BLUR, truncate=3)
    return smooth


def _grey(original: Original) -> Image.Image:
    """The same bytes were decoded once already, so they are within the job's limits and crash no decoder."""
    file = original.file
    (data,) = [file] if isinstance(file, bytes) else read_images([file], original.file_bytes)
    data = unchanged(data, original.sha256, original.sha256 if isinstance(file, bytes) else file[0])
    return decode(data, original.width * original.height, _LONGEST_SIDE).convert("L")

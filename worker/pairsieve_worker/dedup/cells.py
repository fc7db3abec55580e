"""Cuts a job's images into cells of similar ones, each of which one task can search for copies.

A cell is a set of neighbouring k-means centres. A row has its home in the cell of its nearest centre, and is a guest in
those of the next ones.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.index.vectors import vectors_of

if TYPE_CHECKING:
    from torch import Tensor

_SAMPLED_PER_CENTRE, _POWER_STEPS = 16, 8


class Centres(NamedTuple):
    vectors: np.ndarray
    cell: np.ndarray  # of each


def sample_size(rows: int, cells: int) -> int:
    """What `centres_of` wants."""
    return _SAMPLED_PER_CENTRE * max(cells, 2 * round(rows**0.5))


def centres_of(
    reader: RowReader, sample: np.ndarray, cells: int, options: DedupOptions, context: DedupContext
) -> Centres:
    if options.method == "exact" or not len(sample):
        return Centres(np.zeros((cells, 0)), np.arange(cells))
    from pairsieve_worker.dedup.neighbours import exact_nearest, k_means

    vectors = _vectors(reader, sample, options, context)
    centres = k_means(vectors, max(cells, len(sample) // _SAMPLED_PER_CENTRE), context)
    sizes = exact_nearest(vectors, centres, 1, context)[1][:, 0].bincount(minlength=len(centres)).cpu().numpy()
    return Centres(found := centres.cpu().numpy(), _halved(found, sizes + 1, cells))


def cells_of(reader: RowReader, centres: Centres, options: DedupOptions, context: DedupContext) -> np.ndarray:
    """A line for each of the reader's rows: its home, and then the cells in which it is a guest, or -1."""
    rows, cells = np.arange(len(reader)), np.full((len(reader), thresholds.NEAREST_CENTRES), -1)
    if not len(rows):
        return cells
    if options.method == "exact":
        cells[:, 0] = reader.hashes(rows, "sha256")[:, 0] % len(centres.cell)
        return cells
    from pairsieve_worker.dedup.neighbours import exact_nearest

    vectors = _vectors(reader, rows, options, context)
    nearest = exact_nearest(vectors, vectors.new_tensor(centres.vectors), cells.shape[1], context)
    cosines, places = (some.cpu().numpy() for some in nearest)
    for rank, cell in enumerate(centres.cell[places].T):
        is_near = cosines[:, rank] >= cosines[:, 0] - thresholds.CENTRE_MARGIN
        cells[:, rank] = np.where(is_near & (cells != cell[:, None]).all(1), cell, -1)
    return cells


def _halved(centres: np.ndarray, sizes: np.ndarray, cells: int) -> np.ndarray:
    """Each centre's cell. Cuts across their widest spread keep neighbours together, and the cells equally large."""
    found = np.zeros(len(centres), int)
    if cells > 1 and len(centres) > 1:
        spread = centres - centres.mean(0)
        widest = spread[0]
        for _ in range(_POWER_STEPS):
            widest = spread @ (widest / max(np.linalg.norm(widest), 1e-9)) @ spread
        order, half = np.argsort(spread @ widest, kind="stable"), cells // 2
        first, second = np.split(order, [np.searchsorted(sizes[order].cumsum(), sizes.sum() * half / cells)])
        found[first] = _halved(centres[first], sizes[first], half)
        found[second] = half + _halved(centres[second], sizes[second], cells - half)
    return found


def _vectors(reader: RowReader, ids: np.ndarray, options: DedupOptions, context: DedupContext) -> "Tensor":
    import torch

    vectors = vectors_of(reader, ids, "embedding" if options.use_embeddings else "outline")
    return torch.from_numpy(vectors).to(context.device().torch)

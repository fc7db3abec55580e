"""Cuts the search for copies into cells of similar images, each of which one task can hold.

A row has its home in the cell with the nearest centre, and is a guest in the next ones. Rows look for their copies at
home, among all who are there. Close hashes in rows that share no cell are found by the hashes' quarters.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.best_copy import ranked
from pairsieve_worker.dedup.clusters import Clusters
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.hashes import TURNS, close_pairs, rotated
from pairsieve_worker.dedup.pairs import distinct, rows_of

_ROUNDS = 12  # of k-means


def centres_of(
    reader: RowReader, sample: np.ndarray, count: int, options: DedupOptions, context: DedupContext
) -> np.ndarray:
    if options.method == "exact":
        return np.zeros((count, 0), np.float32)
    import torch

    from pairsieve_worker.dedup.neighbours import k_means

    vectors = torch.from_numpy(_vectors(reader, options, context)(sample)).to(context.device().torch)
    return k_means(vectors, count, context, _ROUNDS).cpu().numpy()


def cells_of(reader: RowReader, centres: np.ndarray, options: DedupOptions, context: DedupContext) -> np.ndarray:
    """For each of the reader's rows its home, and then the cells in which it is a guest, or -1."""
    rows = np.arange(len(reader))
    if options.method == "exact" or not len(rows):
        return (reader.hashes(rows, "sha256")[:, :1] % len(centres)).astype(int).reshape(-1, 1)
    import torch

    from pairsieve_worker.dedup.neighbours import exact_nearest

    vectors, among = (
        torch.from_numpy(some).to(context.device().torch)
        for some in (_vectors(reader, options, context)(rows), centres)
    )
    cosines, cells = (some.cpu().numpy() for some in exact_nearest(vectors, among, thresholds.CELLS, context))
    return np.where(cosines >= cosines[:, :1] - thresholds.GUEST_MARGIN, cells, -1)


def search_cell(
    reader: RowReader, is_home: np.ndarray, options: DedupOptions, context: DedupContext
) -> tuple[np.ndarray, np.ndarray, int]:
    """Pairs of the reader's rows, their leads, and how many comparisons it took. Equal files make a pair too."""
    rows = np.arange(len(reader))
    found = ranked(reader, rows, options)
    Clusters(reader, found, options, context).search(np.unique(found.image[is_home]))
    equal = np.stack([found.image, rows], 1)[found.image != rows]
    found.add(equal, np.zeros(len(equal)))
    return found.pairs, found.leads, found.comparisons


def hash_lines(ids: np.ndarray, hashes: np.ndarray, cells: np.ndarray, count: int) -> tuple[pa.Table, np.ndarray]:
    """A line for each quarter of each row's hash, and which of `count` tasks gets it."""
    turned, turns = np.concatenate([rotated(hashes, turn) for turn in TURNS]), np.repeat(TURNS, len(ids))
    places = np.tile(np.pad(cells, ((0, 0), (0, thresholds.CELLS - cells.shape[1])), "edge"), (len(TURNS), 1))
    lists = pa.FixedSizeListArray.from_arrays(places.ravel().astype(np.int32), thresholds.CELLS)
    lines = pa.table({"row": np.tile(ids, len(TURNS)), "turn": turns.astype(np.int8), "hash": turned, "cells": lists})
    return lines, ((turned >> np.uint64(48)).astype(int) + turns) % count


def search_hashes(
    lines: pa.Table, rows: np.ndarray, reader: RowReader, context: DedupContext
) -> tuple[np.ndarray, np.ndarray, int]:
    """As `search_cell`, for the rows in `hash_lines` that never meet in a cell. `rows` are theirs in `reader`."""
    from pairsieve_worker.dedup.pixels import PixelMatcher

    cells = lines["cells"].combine_chunks().flatten().to_numpy().reshape(-1, thresholds.CELLS)
    places = close_pairs(lines["turn"].to_numpy(), lines["hash"].to_numpy())
    first, second = cells[places.T]
    meet = (first[:, :1] == second).any(1) | (second[:, :1] == first).any(1)
    if not len(pairs := distinct(rows[places[~meet]])):
        return pairs, np.empty(0), 0
    matcher, (ids, ends) = PixelMatcher(reader, True, context), rows_of(pairs)
    pairs = pairs[np.vecdot(*matcher._outlines(ids)[ends.T]) >= thresholds.MIN_OUTLINE_COSINE_WITH_CLOSE_HASH]
    return pairs, matcher.compare(pairs) if len(pairs) else np.empty(0), len(pairs)


def _vectors(reader: RowReader, options: DedupOptions, context: DedupContext) -> Callable[[np.ndarray], np.ndarray]:
    from pairsieve_worker.dedup.pixels import PixelMatcher

    if options.use_embeddings:
        return partial(reader.matrix, name="embedding", dtype=np.float16)
    return PixelMatcher(reader, False, context)._outlines

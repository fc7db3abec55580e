"""Finds the copies in one cell, and among rows that have close hashes but meet in no cell."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.best_copy import ranked
from pairsieve_worker.dedup.clusters import Clusters
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.hashes import TURNS, close_pairs, rotated
from pairsieve_worker.dedup.index.vectors import vectors_of
from pairsieve_worker.dedup.pairs import distinct, rows_of


class Found(NamedTuple):
    pairs: np.ndarray  # of the reader's rows
    leads: np.ndarray  # see `Matcher.compare`
    comparisons: int


def search_cell(reader: RowReader, is_home: np.ndarray, options: DedupOptions, context: DedupContext) -> Found:
    """The rows that are at home look among all. Equal files make a pair too."""
    rows = np.arange(len(reader))
    found = ranked(reader, rows, options)
    Clusters(reader, found, options, context).search(np.unique(found.image[is_home]))
    equal = np.stack([found.image, rows], 1)[found.image != rows]
    found.add(equal, np.zeros(len(equal)))
    return Found(found.pairs, found.leads, found.comparisons)


def hash_lines(ids: np.ndarray, hashes: np.ndarray, cells: np.ndarray, count: int) -> tuple[pa.Table, np.ndarray]:
    """A line for each quarter of each row's hash, and which of `count` tasks gets it."""
    turned, turns = np.concatenate([rotated(hashes, turn) for turn in TURNS]), np.repeat(TURNS, len(ids))
    lists = pa.FixedSizeListArray.from_arrays(np.tile(cells.ravel().astype(np.int32), len(TURNS)), cells.shape[1])
    lines = pa.table({"row": np.tile(ids, len(TURNS)), "turn": turns.astype(np.int8), "hash": turned, "cells": lists})
    return lines, ((turned >> np.uint64(48)).astype(int) + turns) % count


def search_hashes(lines: pa.Table, rows: np.ndarray, reader: RowReader, context: DedupContext) -> Found:
    """`rows` has each line's row in `reader`."""
    from pairsieve_worker.dedup.pixels import PixelMatcher

    cells = lines["cells"].combine_chunks().flatten().to_numpy().reshape(-1, thresholds.NEAREST_CENTRES)
    places = close_pairs(lines["turn"].to_numpy(), lines["hash"].to_numpy())
    first, second = cells[places.T]
    meet = (first[:, :1] == second).any(1) | (second[:, :1] == first).any(1)
    if not len(pairs := distinct(rows[places[~meet]])):
        return Found(pairs, np.empty(0), 0)
    ids, ends = rows_of(pairs)
    cosines = np.vecdot(*vectors_of(reader, ids, "outline")[ends.T])
    pairs = pairs[cosines >= thresholds.MIN_OUTLINE_COSINE_WITH_CLOSE_HASH]
    return Found(pairs, PixelMatcher(reader, True, context).compare(pairs) if len(pairs) else np.empty(0), len(pairs))

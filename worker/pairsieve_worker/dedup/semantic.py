"""Matching by the cosine of embeddings alone, as SemDeDup does."""

from functools import partial

import numpy as np

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.neighbours import neighbours
from pairsieve_worker.dedup.pairs import rows_of

_PAIRS_AT_ONCE = 16_384


class SemanticMatcher:
    def __init__(self, reader: RowReader, min_cosine: float, context: DedupContext) -> None:
        self._embeddings = partial(reader.matrix, name="embedding", dtype=np.float16)
        self._min_cosine, self._context = min_cosine, context

    def propose(self, queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return neighbours(
            self._embeddings, queries, targets, self._min_cosine - thresholds.COSINE_ROUNDING, self._context
        )

    def compare(self, pairs: np.ndarray) -> np.ndarray:
        ids, places = rows_of(pairs)
        embeddings, leads = self._embeddings(ids), np.full(len(pairs), np.nan)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            self._context.checkpoint()
            first, second = embeddings[places[start : start + _PAIRS_AT_ONCE].T].astype(np.float32)
            lengths = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
            close = (np.vecdot(first, second) >= self._min_cosine * lengths) & (lengths > 0)
            leads[start + np.flatnonzero(close)] = 0
        return leads

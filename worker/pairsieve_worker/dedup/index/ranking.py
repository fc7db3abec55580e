"""Ranks what an index proposes by the exact vectors, of which it reads as few as it can."""

import numpy as np

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.index.vectors import Nearest, vectors_of

_WANTED = thresholds.NEIGHBOURS + 1  # as many as `neighbours` gives an image that is not among its targets
_READ = 6  # of an image's candidates, unless it is in a crowd
_CROWDED = 0.9  # among look-alikes that all have such a cosine, the codes cannot tell the nearest
_SLACK = 0.1  # an index understates a cosine by less
_PAIRS_AT_ONCE = 16_384


def ranked(
    collection: RowReader,
    kind: str,
    queries: np.ndarray,
    asking: np.ndarray,
    nearest: Nearest,
    least: float,
    context: DedupContext,
) -> np.ndarray:
    """(n, 2): an id in `collection`, and one of `asking` that has it among its nearest, with a cosine from `least`."""
    estimates, ids = (values[asking] for values in nearest)
    cosines, is_first = np.full(ids.shape, -np.inf, np.float32), np.arange(ids.shape[1]) < _READ

    def measure(which: np.ndarray) -> None:
        who, rank = np.nonzero(which & (estimates >= least - _SLACK))
        order = np.argsort(ids[who, rank])  # so that a segment is opened once
        for some in (order[start : start + _PAIRS_AT_ONCE] for start in range(0, len(order), _PAIRS_AT_ONCE)):
            context.checkpoint()
            needed, places = np.unique(ids[who[some], rank[some]], return_inverse=True)
            held = vectors_of(collection, needed, kind)[places].astype(np.float32)
            cosines[who[some], rank[some]] = np.vecdot(queries[asking[who[some]]].astype(np.float32), held)

    measure(is_first)
    measure(~is_first & ((cosines >= _CROWDED).sum(1, keepdims=True) >= _WANTED))
    best = np.argsort(-cosines, axis=1, kind="stable")[:, :_WANTED]
    who, rank = np.nonzero(np.take_along_axis(cosines, best, 1) >= least)
    return np.stack([ids[who, best[who, rank]], asking[who]], 1)

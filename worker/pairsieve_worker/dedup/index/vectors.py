"""A faiss index of one segment's unit vectors: an inverted file of 4-bit product codes.

Only subprocesses come here, each with one thread. So the same vectors give the same index, and faiss's OpenMP never
meets torch's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.outlines import outlines

KINDS = ("embedding", "outline")
MIN_ROWS = 512  # fewer are compared one by one as quickly
# A full segment has 128 cells. Probing 16 of them missed 0.7% of the copies of `benchmarks.stored_pairs`, and 32 none.
_ROWS_PER_CELL, _PROBES = 512, 32
_TRAINING_ROWS, _TRAINING_ROUNDS, _MEASURING_ROWS = 8192, 8, 128
_AT_ONCE = 4096
Nearest = tuple[np.ndarray, np.ndarray]  # for each query: cosines, descending, and places, which are -1 for none


def vectors_of(reader: RowReader, ids: np.ndarray, kind: str) -> np.ndarray:
    if kind == "outline":
        return outlines(reader.matrix(ids, "sketch", np.uint8))
    return reader.matrix(ids, "embedding", np.float16)


@dataclass(frozen=True)
class VectorIndex:
    codes: Any
    loss: float
    """By how much the codes understate a cosine. It is given back, so that the cosines of two segments compare."""

    @classmethod
    def build(cls, vectors: np.ndarray) -> "VectorIndex":
        sample = _padded(vectors[:: -(-len(vectors) // _TRAINING_ROWS)])
        width, cells = sample.shape[1], len(vectors) // _ROWS_PER_CELL
        per_code = 4 if width > 256 else 2
        codes = _faiss().index_factory(width, f"IVF{cells if cells > _PROBES else 1},PQ{width // per_code}x4fs")
        for clustering in (codes.cp, codes.pq.cp):
            clustering.niter, clustering.min_points_per_centroid = _TRAINING_ROUNDS, 1
        codes.train(sample)
        for some in _pieces(vectors):
            codes.add(some)
        return cls(codes, 1 - float(cls(codes, 0).nearest(sample[:: len(sample) // _MEASURING_ROWS], 1)[0].mean()))

    @classmethod
    def load(cls, codes: bytes, loss: float) -> "VectorIndex":
        return cls(_faiss().deserialize_index(np.frombuffer(codes, np.uint8)), loss)

    def stored(self) -> dict[str, Any]:
        """The arguments of `load`."""
        return {"codes": _faiss().serialize_index(self.codes).tobytes(), "loss": self.loss}

    def nearest(self, queries: np.ndarray, count: int, among: np.ndarray | None = None) -> Nearest:
        """`among` is true for the vectors that may be found."""
        faiss = _faiss()
        options = faiss.SearchParametersIVF(nprobe=_PROBES)
        if among is not None and not among.all():
            bitmap = np.packbits(among, bitorder="little")
            options.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  # `options` does not keep it alive
        cosines, places = _joined([self.codes.search(some, count, params=options) for some in _pieces(queries)])
        return cosines + self.loss, places


def exactly_nearest(queries: np.ndarray, vectors: np.ndarray, count: int) -> Nearest:
    held = _padded(vectors)
    return _joined([_faiss().knn(some, held, count) for some in _pieces(queries)])


def _joined(found: list[tuple[np.ndarray, np.ndarray]]) -> Nearest:
    """From squared distances, which codes estimate better than products where all vectors share a direction."""
    distances, places = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return np.where(places < 0, -np.inf, 1 - distances / 2), places


def _pieces(vectors: np.ndarray) -> Iterator[np.ndarray]:
    return (_padded(vectors[start : start + _AT_ONCE]) for start in range(0, len(vectors), _AT_ONCE))


def _padded(vectors: np.ndarray) -> np.ndarray:
    return np.pad(vectors.astype(np.float32), ((0, 0), (0, -vectors.shape[1] % 8)))


@cache
def _faiss() -> Any:
    import faiss

    faiss.omp_set_num_threads(1)
    return faiss

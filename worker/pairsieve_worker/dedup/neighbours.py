"""Nearest neighbours among unit vectors: exact on a GPU and among few vectors, else through an inverted file."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.pairs import NO_PAIRS, distinct

EXACT_PRODUCTS = 300_000_000  # queries times targets, up to which a CPU compares them all
_PROBES = 12  # k-means cells that each query searches
_BLOCK = 16_384  # targets read at once


def neighbours(
    vectors: Callable[[np.ndarray], np.ndarray],
    queries: np.ndarray,
    targets: np.ndarray,
    least: float,
    context: DedupContext,
) -> np.ndarray:
    """The pairs of `nearest`, each once."""
    return distinct(nearest(vectors, queries, targets, least, context)[0])


def nearest(
    vectors: Callable[[np.ndarray], np.ndarray],
    queries: np.ndarray,
    targets: np.ndarray,
    least: float,
    context: DedupContext,
    wanted: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of each query with its nearest few targets, and their cosines, from `least`. `vectors` reads ids.

    The index is built over the queries and the targets stream past it, so a large collection is never held whole.
    """
    if not len(queries) or not len(targets) or not (asked := vectors(queries)).size:
        return NO_PAIRS, np.empty(0)
    is_small = len(targets) <= thresholds.SMALL_SEARCH
    wanted = wanted or (thresholds.NEIGHBOURS_IN_SMALL_SEARCH if is_small else thresholds.NEIGHBOURS)
    search = _Search(asked, len(targets), wanted + 1, context)  # one more, since a query may find itself
    step = max(_BLOCK, len(queries))
    for block in (targets[start : start + step] for start in range(0, len(targets), step)):
        if np.array_equal(block, queries):
            search.add_targets(search.queries, block)
        elif (held := vectors(block)).size:
            search.add_targets(torch.from_numpy(held).to(search.queries.device), block)
    cosines, found = search.cosines.cpu().numpy(), search.found.cpu().numpy()
    who, rank = np.nonzero((cosines >= least) & (found != queries[:, None]))
    return np.stack([queries[who], found[who, rank]], 1), cosines[who, rank]


class _Search:
    def __init__(self, queries: np.ndarray, targets: int, count: int, context: DedupContext) -> None:
        self._context, self._device = context, context.device()
        self.queries = torch.from_numpy(queries).to(self._device.torch)
        self.cosines = torch.full((len(queries), count), -2.0, device=self._device.torch)
        self.found = torch.zeros_like(self.cosines, dtype=torch.int64)
        self._centres: Tensor | None = None
        self._queries_by_cell = [torch.arange(len(queries), device=self._device.torch)]
        if not self._device.is_gpu and len(queries) >= 1000 and len(queries) * targets > EXACT_PRODUCTS:
            self._centres = k_means(self.queries, 2 * round(len(queries) ** 0.5), context)
            self._probed = exact_nearest(self.queries, self._centres, _PROBES, context)[1]
            self._queries_by_cell = [
                places // _PROBES for places in _groups(self._probed.flatten(), len(self._centres))
            ]

    def add_targets(self, targets: Tensor, ids: np.ndarray) -> None:
        """Improve each query's neighbours with the targets in the cells that it probes."""
        names = torch.from_numpy(ids.astype(np.int64)).to(targets.device)
        cells = torch.zeros_like(names)
        if self._centres is not None:
            probed = (
                self._probed if targets is self.queries else exact_nearest(targets, self._centres, 1, self._context)[1]
            )
            cells = probed[:, 0]
        for probing, in_cell in zip(self._queries_by_cell, _groups(cells, len(self._queries_by_cell)), strict=True):
            if len(probing) and len(in_cell):
                cosines, places = exact_nearest(
                    self.queries[probing], targets[in_cell], self.found.shape[1], self._context
                )
                best = torch.cat([self.cosines[probing], cosines], 1).topk(self.found.shape[1])
                found = torch.cat([self.found[probing], names[in_cell][places]], 1).gather(1, best.indices)
                self.cosines[probing], self.found[probing] = best.values, found


def k_means(vectors: Tensor, cells: int, context: DedupContext) -> Tensor:
    """The centres of spherical k-means on an even sample."""
    sample = vectors[:: max(1, len(vectors) // (32 * cells))].float()
    centres = sample[torch.linspace(0, len(sample) - 1, cells).long()]
    for _ in range(4):
        centres = functional.normalize(
            centres.index_add(0, exact_nearest(sample, centres, 1, context)[1][:, 0], sample)
        )
    return centres


def exact_nearest(vectors: Tensor, among: Tensor, count: int, context: DedupContext) -> tuple[Tensor, Tensor]:
    """Each vector's highest cosines, and their places in `among`."""
    device = context.device()
    among = among if device.is_gpu else among.float()

    def tile(part: slice) -> tuple[Tensor, Tensor]:
        context.checkpoint()
        with device.turn():
            return (vectors[part].to(among.dtype) @ among.T).topk(min(count, len(among)))

    rows = max(128, (1 << (28 if device.is_gpu else 22)) // max(among.shape))
    cosines, places = zip(*device.in_batches("the search for copies", len(vectors), rows, tile), strict=True)
    return torch.cat(cosines).float(), torch.cat(places)


def _groups(labels: Tensor, count: int) -> list[Tensor]:
    """The places of each label."""
    return list(labels.argsort(stable=True).split(labels.bincount(minlength=count).tolist()))

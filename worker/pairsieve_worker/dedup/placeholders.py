"""Finds the images that sites send in place of a missing one: the same picture under many unrelated captions."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.best_copy import choose
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.hashes import having_close_hashes
from pairsieve_worker.dedup.pairs import repeated
from pairsieve_worker.dedup.unrelated_captions import count_unrelated

_MOST_SEEDS = 2000  # repeated hashes that are looked at, the commonest first


def placeholders(
    reader: RowReader, loaded: np.ndarray, captions: pa.Array, threshold: int, context: DedupContext
) -> np.ndarray:
    """For each loaded row, the number of unrelated captions that its image has, or 0 if that is below `threshold`."""
    counts, order = np.zeros(len(loaded), np.int64), np.argsort(loaded)
    if len(loaded) < threshold:
        return counts

    def with_unrelated_captions(places: np.ndarray, labels: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
        for group in _large_groups(labels, threshold):
            context.checkpoint()
            if (count := count_unrelated(captions.take(places[group]).to_pylist())) >= threshold:
                yield places[group], count

    places, hashes = _near_repeated_hashes(reader.hashes(loaded[order], "phash")[:, 0], threshold)
    if not (suspects := [group for group, _ in with_unrelated_captions(order[places], hashes)]):
        return counts
    places = np.concatenate(suspects)
    ids = loaded[places]
    original = choose(reader, ids, np.zeros(len(ids), bool), None, DedupOptions(use_embeddings=False), context).original
    for group, count in with_unrelated_captions(places, np.where(original < 0, ids, original)):
        counts[group] = count
    return counts


def candidates(parts: Callable[[], Iterable[tuple[np.ndarray, np.ndarray]]], threshold: int) -> np.ndarray:
    """The rows on which `placeholders` gives what it would on all. `parts` has the loaded rows with their hashes."""
    hashes = np.concatenate([some for _, some in parts()])
    hashes.sort()
    values = repeated(hashes, _least_repeats(threshold))[0]
    return np.concatenate([rows[_is_near(some, values)] for rows, some in parts()])


def _least_repeats(threshold: int) -> int:
    return min(thresholds.MIN_HASH_REPEATS, threshold)


def _is_near(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return having_close_hashes(hashes, values, same_rows=False)[0] if len(values) else np.zeros(len(hashes), bool)


def _near_repeated_hashes(hashes: np.ndarray, threshold: int) -> tuple[np.ndarray, np.ndarray]:
    """The places whose hash is close to a repeated one, as after a resize, and for each the commonest such hash."""
    values, repeats = repeated(np.sort(hashes), _least_repeats(threshold))
    places = np.flatnonzero(_is_near(hashes, values))
    near, which = np.unique(hashes[places], return_inverse=True)
    label, waiting = near.copy(), np.arange(len(near))
    for seed in values[np.argsort(-repeats, kind="stable")][:_MOST_SEEDS]:
        close = np.bitwise_count(near[waiting] ^ seed) <= thresholds.MAX_HASH_DISTANCE
        label[waiting[close]], waiting = seed, waiting[~close]
    return places, label[which]


def _large_groups(labels: np.ndarray, least: int) -> Iterator[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    _, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    return (
        order[start : start + size] for start, size in zip(starts[sizes >= least], sizes[sizes >= least], strict=True)
    )

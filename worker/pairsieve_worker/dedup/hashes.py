"""Hashes that differ in few bits, found without comparing all pairs."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.pairs import NO_PAIRS, distinct, member_of, rows_of

TURNS = range(0, 64, 16)  # in bits: each brings another quarter of a hash to the front
_ENOUGH_MATCHES = 8  # for one query in one band; `Clusters` searches again for images with many copies


class HashMatcher:
    """Two images are copies when their hashes are within the distance."""

    def __init__(self, reader: RowReader, options: DedupOptions, context: DedupContext, column: str = "hash") -> None:
        self._reader, self._context, self._column = reader, context, column
        self._bits, self._distance = options.hash_size**2, options.max_distance

    def propose(self, queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
        asked, held = self._reader.hashes(queries, self._column), self._reader.hashes(targets, self._column)
        found = [NO_PAIRS]
        for mask in self._masks(asked.shape[1]):
            self._context.checkpoint()
            held_keys, asked_keys = _key(held & mask), _key(asked & mask)
            order, who = np.argsort(held_keys, kind="stable"), np.argsort(asked_keys)
            place, end = (np.searchsorted(held_keys[order], asked_keys[who], side) for side in ("left", "right"))
            matches = np.zeros(len(who), int)
            # All queries walk through their buckets in step.
            while (going := (place < end) & (matches < _ENOUGH_MATCHES)).any():
                who, place, end, matches = who[going], place[going], end[going], matches[going]
                close = distances(asked[who], held[order[place]]) <= self._distance
                close &= queries[who] != targets[order[place]]
                found.append(np.stack([queries[who[close]], targets[order[place[close]]]], 1))
                place, matches = place + 1, matches + close
            found = [distinct(*found)]
        return found[0]

    def compare(self, pairs: np.ndarray) -> np.ndarray:
        return np.where(self.differing_bits(pairs) <= self._distance, 0, np.nan)

    def differing_bits(self, pairs: np.ndarray) -> np.ndarray:
        ids, places = rows_of(pairs)
        hashes = self._reader.hashes(ids, self._column)
        return distances(hashes[places[:, 0]], hashes[places[:, 1]])

    def _masks(self, words: int) -> Iterator[np.ndarray]:
        """Bit masks, under at least one of which any two hashes within the distance are equal.

        If a hash is cut into `distance + k` bands, two close ones agree on k of them. k is 2 where bands are short.
        """
        together = 2 if self._distance < 10 and self._bits < 20 * (self._distance + 1) else 1
        bands = min(self._distance, self._bits) + together
        for chosen in combinations(range(bands), together):
            yield np.packbits(np.isin(np.arange(64 * words) % bands, chosen)).view(np.uint64)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    differing: np.ndarray = np.bitwise_count(first ^ second).sum(-1)
    return differing


def having_close_hashes(asked: np.ndarray, held: np.ndarray, same_rows: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which of two lists of 64-bit hashes have a close one in the other list. It may miss the least close.

    With `same_rows`, the lists are one and a hash is not its own neighbour.
    """
    close_asked, close_held = [], []
    for turn in TURNS:
        # Rotate each 16-bit quarter to the front and sort: hashes that share that quarter then lie side by side.
        asked_keys, held_keys = (np.sort(rotated(hashes, turn)) for hashes in (asked, held))
        places = np.arange(len(asked)) if same_rows else np.searchsorted(held_keys, asked_keys)
        for offset in (-2, -1, 1, 2) if same_rows else (-2, -1, 0, 1):
            beside = held_keys[(places + offset).clip(0, len(held) - 1)]
            close = np.bitwise_count(asked_keys ^ beside) <= thresholds.MAX_HASH_DISTANCE
            close &= (places + offset >= 0) & (places + offset < len(held))
            close_asked.append(rotated(asked_keys[close], -turn))
            close_held.append(rotated(beside[close], -turn))
    return member_of(asked, np.concatenate(close_asked)), member_of(held, np.concatenate(close_held))


def close_pairs(turns: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The places of close hashes that lie side by side, as in `having_close_hashes`. Each is `rotated` by its turn."""
    order = np.lexsort((hashes, turns))
    first, second = np.concatenate([np.stack([order[:-step], order[step:]]) for step in (1, 2)], 1)
    close = np.bitwise_count(hashes[first] ^ hashes[second]) <= thresholds.MAX_HASH_DISTANCE
    return np.asarray(np.stack([first, second], 1)[close & (turns[first] == turns[second])])


def rotated(hashes: np.ndarray, bits: int) -> np.ndarray:
    return np.asarray(hashes << np.uint64(bits % 64) | hashes >> np.uint64(-bits % 64))


def _key(words: np.ndarray) -> np.ndarray:
    """Equal for equal rows. A chance collision only costs a comparison."""
    mixed: np.ndarray = words @ (
        np.arange(words.shape[1], dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C16) + np.uint64(1)
    )
    return mixed

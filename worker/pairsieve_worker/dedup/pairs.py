"""Sets of ids, and of unordered pairs of ids as (n, 2) arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_PAIRS = np.empty((0, 2), np.int64)


def codes(pairs: np.ndarray) -> np.ndarray:
    """One number for each pair, whichever way round it is."""
    packed: np.ndarray = pairs.min(1).astype(np.int64) << 32 | pairs.max(1)
    return packed


def distinct(*lists: np.ndarray) -> np.ndarray:
    """Each pair of two different ids once, the lower id first, in order."""
    pairs = np.concatenate([NO_PAIRS, *lists])
    packed = np.sort(codes(pairs[pairs[:, 0] != pairs[:, 1]]))
    packed = packed[np.diff(packed, prepend=-1) > 0]
    return np.stack([packed >> 32, packed & 0xFFFFFFFF], 1)


def member_of(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """`np.isin` by hashing, which is several times faster on millions of scattered values."""
    found: np.ndarray = pc.is_in(pa.array(values), pa.array(among)).to_numpy(zero_copy_only=False)
    return found


def rows_of(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids in `pairs`, ascending, and `pairs` as places among them."""
    ids, places = np.unique(pairs, return_inverse=True)
    return ids, places.reshape(-1, 2)


def first_alike(*keys: np.ndarray) -> np.ndarray:
    """For each place, the first place at which all `keys` have the same values."""
    order = np.lexsort(keys)
    starts = np.ones(len(order), bool)
    starts[1:] = np.any([np.diff(key[order]) != 0 for key in keys], 0)
    first = np.empty_like(order)
    first[order] = order[starts][starts.cumsum() - 1]
    return first


def repeated(ascending: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The values that come `least` times or more, which is over 1, and how often. It makes no copy of the others."""
    later = ascending[least - 1 :]
    values, counts = np.unique(later[later == ascending[: len(later)]], return_counts=True)
    return values, counts + least - 1

"""The file name of each kept pair."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_BYTES = 200
_MAX_STEM_CHARACTERS = 48
# No dot, where a WebDataset key ends, and no tilde, which marks the names made here.
_UNSAFE = r"[^\pL\pM\pN _+=,@()-]|^[ -]| $"
_WINDOWS_DEVICE = r"(?i)^(con|prn|aux|nul|com\pN|lpt\pN)$"


def sample_names(keys: pa.Array, rows: pa.Array, repeated: np.ndarray | None = None) -> pa.Array:
    """Each key as it is where that is safe and unique, else what is safe of it, a tilde and the row number.

    `repeated` marks the keys that are not unique, where these are not all of a job's.
    """
    if isinstance(keys, pa.ChunkedArray):
        keys = keys.combine_chunks()
    size = pc.binary_length(keys).to_numpy()
    unsafe = pc.match_substring_regex(keys, f"{_UNSAFE}|{_WINDOWS_DEVICE}").to_numpy(zero_copy_only=False)
    changed = pa.array(unsafe | (size == 0) | (size > MAX_BYTES) | (repeats(keys) if repeated is None else repeated))
    stems = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(keys.filter(changed), 0, _MAX_STEM_CHARACTERS), _UNSAFE, "_"
    )
    numbers = pa.array(np.asarray(rows)).filter(changed).cast(keys.type)
    return pc.replace_with_mask(keys, changed, pc.binary_join_element_wise(stems, numbers, pa.scalar("~", keys.type)))


def repeats(keys: pa.Array) -> np.ndarray:
    groups = folded(keys).dictionary_encode().indices.to_numpy()
    return np.asarray(np.bincount(groups)[groups] > 1)


def folded(keys: pa.Array) -> pa.Array:
    """Equal where they are to a file system that ignores case and the way an accent is encoded."""
    if not pc.all(pc.string_is_ascii(keys)).as_py():
        keys = pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(keys, "NFD")))
    return pc.ascii_lower(keys)

"""Chance that depends on a pair alone, and so on no order, chunk or other pair."""

import hashlib
from collections.abc import Iterable

import numpy as np


def lots(names: Iterable[str], seed: str | int) -> np.ndarray:
    """A number from 0 to 1 for each name, the same on every machine."""
    return np.asarray(hashes(names, seed) / 2.0**64)


def hashes(names: Iterable[str], seed: str | int = "") -> np.ndarray:
    """64 bits for each."""
    digests = b"".join(hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<u8")

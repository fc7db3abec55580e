"""What every method of matching offers: it proposes pairs of rows, then compares them."""

import hashlib
from pathlib import Path
from typing import Protocol

import numpy as np

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.hashes import HashMatcher

UNMARKED = 2
WEIGHTS = Path(__file__).parent / "thumbnails/network.json"
_RULES = 2  # raise it with any change of code that can change a match


class Matcher(Protocol):
    def propose(self, queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(n, 2) ids of a query and a target that may be copies. A query with many copies need get only a few."""

    def compare(self, pairs: np.ndarray) -> np.ndarray:
        """For each pair: NaN if the images differ, else 1 if the first is the better copy, -1 if the second, or 0.

        `UNMARKED` takes the place of 1 where the worse copy has a mark that the better one lacks.
        """


def rules_version() -> str:
    """Changes with whatever decides a match, so that matches stored under other rules are not reused."""
    return f"{_RULES}-{hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()}"


def matcher_for(reader: RowReader, options: DedupOptions, context: DedupContext) -> Matcher:
    """For methods that look past the bytes. Only those that need torch import it."""
    if options.method == "hash":
        return HashMatcher(reader, options, context)
    if options.method == "semantic":
        from pairsieve_worker.dedup.semantic import SemanticMatcher

        return SemanticMatcher(reader, options.min_cosine, context)
    from pairsieve_worker.dedup.pixels import PixelMatcher

    return PixelMatcher(reader, bool(options.use_embeddings), context)

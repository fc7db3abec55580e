"""The interface that the methods of `dedup.method` share. Each proposes pairs, then compares them."""

import hashlib
from pathlib import Path
from typing import Protocol

import numpy as np

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.hashes import HashMatcher

UNMARKED = 2  # see `Matcher.compare`
WEIGHTS = Path(__file__).parent / "thumbnails/network.json"


class Matcher(Protocol):
    def propose(self, queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(n, 2) ids of a query and a target that may be copies. A query with many copies need get only a few."""

    def compare(self, pairs: np.ndarray) -> np.ndarray:
        """Each pair's lead: NaN if the images differ, else 1 if the first is the better copy, -1 if the second, or 0.

        `UNMARKED` takes the place of 1 where the worse copy has a mark that the better one lacks.
        """


def rules_version() -> str:
    """Changes with whatever decides a match, so that matches stored under other rules are not reused."""
    return f"{thresholds.RULES_VERSION}-{hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()}"


def matcher_for(reader: RowReader, options: DedupOptions, context: DedupContext) -> Matcher:
    """For the methods other than `exact` and `none`. The imports are late so that `hash` runs without torch."""
    if options.method == "hash":
        return HashMatcher(reader, options, context)
    if options.method == "semantic":
        from pairsieve_worker.dedup.semantic import SemanticMatcher

        return SemanticMatcher(reader, options.min_cosine, context)
    from pairsieve_worker.dedup.pixels import PixelMatcher

    return PixelMatcher(reader, bool(options.use_embeddings), context)

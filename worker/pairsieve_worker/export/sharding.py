"""Which shard each kept pair goes to. No shard mixes splits."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from pairsieve.jobs.layout import Shard
from pairsieve.recipe.output import ExportOptions


def has_shards(options: ExportOptions) -> bool:
    return options.format != "none" or options.embeddings


def shards_of(pairs: Mapping[str | None, int], size: int) -> list[Shard]:
    """`pairs` has each split's count, under None in a job without splits."""
    counts = {split: -(-count // size) for split, count in pairs.items()}
    return [Shard(number, split, count) for split, count in counts.items() for number in range(count)]


def shard_numbers(splits: pa.ChunkedArray, size: int, earlier: dict[str | None, int]) -> np.ndarray:
    """`splits` has each pair's, or only nulls. `earlier` counts each split's pairs so far, and these are added."""
    names, numbers = splits.combine_chunks().dictionary_encode("encode"), np.zeros(len(splits), np.int64)
    for index, split in enumerate(names.dictionary.to_pylist()):
        places, start = np.flatnonzero(names.indices.to_numpy() == index), earlier.get(split, 0)
        numbers[places], earlier[split] = (start + np.arange(len(places))) // size, start + len(places)
    return numbers

"""Keeps the captions of dropped copies with the pair that stays."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.schema.verdict import input_name
from pairsieve_worker.dedup.winners import Winners
from pairsieve_worker.engine.decided import decided
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.export.contacts import redacted

_NAME = "other_captions"


def other_captions(verdicts: pa.Table, judgement: Judgement, winners: Winners) -> pa.Array:
    """A list for each row. A copy has passed every other stage, so its caption fits the image."""
    sheet, original = judgement.sheet, winners.original
    lends = (original >= 0) & ~judgement.alive & ~judgement.rescued & ~decided(sheet, "drop")
    copies = np.flatnonzero(lends & judgement.alive[original])
    if judgement.edited.any():  # a copy may have the very caption that a decision has replaced
        given = sheet.column("raw_caption")
        is_same = np.asarray(pc.equal(given.take(copies), given.take(original[copies])).fill_null(False))
        copies = copies[~(is_same & judgement.edited[original[copies]] & ~judgement.edited[copies])]
    places = original[copies]
    own = verdicts["caption"].take(places).to_pylist()
    captions = redacted(sheet.select(["caption"]).take(copies), judgement.recipe.export)["caption"].to_pylist()
    others: dict[int, dict[str, None]] = defaultdict(dict)
    for place, caption, kept in zip(places.tolist(), captions, own, strict=True):
        if caption and caption != kept:
            others[place][caption] = None
    lists = pa.array([[], *map(list, others.values())], pa.list_(pa.string()))
    which = np.zeros(len(verdicts), int)
    which[list(others)] = np.arange(1, len(lists))
    return lists.take(which)


def with_other_captions(samples: pa.Table, lists: pa.ChunkedArray) -> pa.Table:
    if _NAME in samples.column_names:  # the input's own, as in shards that pairsieve wrote
        samples = samples.rename_columns({_NAME: input_name(_NAME, samples.column_names)})
    return samples.append_column(_NAME, lists)

"""Finds new rows among the images of a collection, all of which it reads. `index/` does so for a large one."""

import numpy as np
import pyarrow as pa

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.findings import same_bytes
from pairsieve_worker.dedup.methods import matcher_for
from pairsieve_worker.dedup.pairs import distinct, first_alike, member_of


def find_in_collection(
    reader: RowReader,
    eligible: np.ndarray,
    captions_text: pa.Array | None,
    collection: RowReader,
    options: DedupOptions,
    context: DedupContext,
) -> np.ndarray:
    """For each eligible row, the id of a copy in `collection`, or -1. Given captions, the copy must have the row's."""
    if options.method == "none" or not len(eligible) or not len(collection):
        return np.full(len(eligible), -1)
    # The collection's rows come first, so that they keep their ids and `first_alike` prefers them.
    both, held, order = collection + reader, len(collection), np.argsort(eligible)
    ids = np.concatenate([np.arange(held), held + eligible[order]])
    caption = np.zeros(len(ids), int)
    if captions_text is not None:
        texts = [
            *collection.column(ids[:held], "caption", pa.string()).chunks,
            captions_text.take(order).cast(pa.string()),
        ]
        caption = first_alike(pa.concat_arrays(texts).fill_null("").dictionary_encode().indices.to_numpy())
    first = first_alike(same_bytes(both, ids), caption)

    asking = np.flatnonzero((first == np.arange(len(ids))) & (first >= held) & (caption < held))
    if options.method != "exact" and len(asking):
        matcher = matcher_for(both, options, context)
        pairs = np.searchsorted(
            ids, matcher.propose(ids[asking], np.flatnonzero(member_of(caption[:held], caption[asking])))
        )
        if captions_text is not None:
            # An image that is kept under many captions fills every list of neighbours. So also compare each row with
            # the first that has its caption.
            pairs = distinct(pairs[np.diff(caption[pairs])[:, 0] == 0], np.stack([caption[asking], asking], 1))
        if len(pairs):
            member, row = pairs[~np.isnan(matcher.compare(ids[pairs]))].T
            np.minimum.at(first, row, member)
    copies = np.empty(len(eligible), np.int64)
    copies[order] = first[first[held:]]
    return np.where(copies < held, copies, -1)

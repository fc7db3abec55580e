"""Finds new rows in a large collection: its blocks propose, exact vectors rank, and the method's matcher compares."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.findings import same_bytes
from pairsieve_worker.dedup.index.blocks import Block
from pairsieve_worker.dedup.index.ranking import ranked
from pairsieve_worker.dedup.index.scan import NONE, Asked, Proposals, scan
from pairsieve_worker.dedup.index.vectors import vectors_of
from pairsieve_worker.dedup.methods import matcher_for
from pairsieve_worker.dedup.pairs import NO_PAIRS, first_alike

_ROWS_AT_ONCE, _BLOCKS_AT_ONCE = 16_384, 16


def find_by_index(
    reader: RowReader,
    eligible: np.ndarray,
    captions: pa.Array | None,
    collection: RowReader,
    blocks: Sequence[Block],
    options: DedupOptions,
    context: DedupContext,
) -> np.ndarray:
    """As `find_in_collection`. `blocks` are those of `collection`."""
    copies, order = np.full(len(eligible), -1), np.argsort(eligible)
    if options.method == "none" or not len(eligible):
        return copies
    texts = pa.nulls(len(order), pa.string()) if captions is None else captions.take(order).cast(pa.string())
    first = first_alike(same_bytes(reader, eligible[order]), texts.fill_null("").dictionary_encode().indices.to_numpy())
    distinct, found = np.flatnonzero(first == np.arange(len(first))), copies.copy()
    for some in np.split(distinct, range(_ROWS_AT_ONCE, len(distinct), _ROWS_AT_ONCE)):
        rows = eligible[order[some]]
        asked = _asked(reader, rows, None if captions is None else texts.take(some), options)
        found[some] = _confirmed(reader, rows, asked, _proposals(asked, blocks, context), collection, context)
    copies[order] = found[first]
    return copies


def _least_cosines(options: DedupOptions) -> dict[str, float]:
    """The kinds of vector by which the method's matcher proposes."""
    if options.method == "semantic":
        return {"embedding": options.min_cosine - thresholds.COSINE_ROUNDING}
    if options.method != "pixels":
        return {}
    if options.use_embeddings:
        return {"embedding": thresholds.MIN_EMBEDDING_COSINE, "outline": thresholds.MIN_OUTLINE_COSINE_WITH_CLOSE_HASH}
    return {"outline": thresholds.MIN_OUTLINE_COSINE}


def _asked(reader: RowReader, rows: np.ndarray, captions: pa.Array | None, options: DedupOptions) -> Asked:
    hashes = {"hash": ["hash"], "pixels": ["phash"] if options.use_embeddings else []}.get(options.method, [])
    texts = reader.read(rows, pa.schema(dict.fromkeys(["sha256", *hashes], pa.string())))
    vectors = {kind: vectors_of(reader, rows, kind) for kind in _least_cosines(options)}
    texts = texts if captions is None else texts.append_column("caption", captions)
    return Asked(texts, {kind: some for kind, some in vectors.items() if some.size}, options)


def _proposals(asked: Asked, blocks: Sequence[Block], context: DedupContext) -> Proposals:
    proposals, start = Proposals(), 0
    for at in range(0, len(blocks), _BLOCKS_AT_ONCE):
        context.checkpoint()
        some = blocks[at : at + _BLOCKS_AT_ONCE]
        for block, found in zip(some, context.map(scan, [(block, asked) for block in some]), strict=True):
            proposals.add(found, start)
            start += len(block.rows)
    return proposals


def _confirmed(
    reader: RowReader,
    rows: np.ndarray,
    asked: Asked,
    proposals: Proposals,
    collection: RowReader,
    context: DedupContext,
) -> np.ndarray:
    found = proposals.firsts.pop("file")
    asking, lists = np.flatnonzero(found == NONE), [NO_PAIRS]
    # An image that is kept under many captions fills every list of neighbours, hence the first with the same caption.
    for ids in proposals.firsts.values():
        lists.append(np.stack([ids, np.arange(len(ids))], 1)[(found == NONE) & (ids < NONE)])
    for kind, nearest in proposals.nearest.items():
        least = _least_cosines(asked.options)[kind]
        lists.append(ranked(collection, kind, asked.vectors[kind], asking, nearest, least, context))
    pairs = np.unique(np.concatenate(lists), axis=0)
    if len(pairs) and asked.options.method != "exact":
        matcher = matcher_for(collection + reader, asked.options, context)
        leads = matcher.compare(np.stack([pairs[:, 0], len(collection) + rows[pairs[:, 1]]], 1))
        ids, who = pairs[~np.isnan(leads)].T
        np.minimum.at(found, who, ids)
    return np.where(found < NONE, found, -1)

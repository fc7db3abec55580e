"""Divides collections into the pieces that a subprocess searches at once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pairsieve.jobs import segments
from pairsieve.jobs.collections import Collection, Member
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.index.vectors import MIN_ROWS, Nearest, VectorIndex, exactly_nearest, vectors_of
from pairsieve_worker.dedup.index.writing import INDEX

_FEW_QUERIES = 2000  # comparing so many with each vector takes as long as building an index
_FEW_TARGETS = 64  # reading so many by row costs less than reading an index


@dataclass(frozen=True)
class Block:
    """A segment with its index, or rows that have none: those of small segments, or some of a file in format 1."""

    records: RowReader
    listing: RowReader
    rows: range  # of those two
    index: RowReader | None = None

    def nearest(self, kind: str, queries: np.ndarray, among: np.ndarray, count: int) -> Nearest | None:
        """`among` is true for the rows that may be found. None if they have no such vectors."""
        places = np.flatnonzero(among)
        if self.index and len(places) > _FEW_TARGETS:
            (stored,) = self.index.column(np.arange(1), kind, INDEX.field(kind).type).to_pylist()
            if stored:
                return VectorIndex.load(**stored).nearest(queries, count, among)
        if not (vectors := vectors_of(self.records, self.rows.start + places, kind)).size:
            return None
        if len(queries) > _FEW_QUERIES and len(vectors) >= MIN_ROWS:
            cosines, found = VectorIndex.build(vectors).nearest(queries, count)
        else:
            cosines, found = exactly_nearest(queries, vectors, count)
        return cosines, np.where(found < 0, -1, places[found])


def blocks_of(held: Iterable[tuple[Collection, Member]]) -> list[Block]:
    """In the order of the members' images."""
    runs: list[list[Block]] = []
    size = 0  # of the last run, while more small segments may join it
    for block in (block for collection, member in held for block in _blocks(collection, member)):
        is_small = len(block.records) < MIN_ROWS
        if not (is_small and 0 < size < segments.SEGMENT_ROWS):
            runs.append([])
            size = 0
        runs[-1].append(block)
        size += len(block.rows) if is_small else 0
    return [run[0] if len(run) == 1 else _joined(run) for run in runs]


def _blocks(collection: Collection, member: Member) -> Iterator[Block]:
    def reader(name: str, rows: int) -> RowReader:
        return RowReader([(collection.folder, name, rows)])

    for segment, rows in segments.spans(member.layout()):
        if member.segments is None:
            yield Block(reader(member.file, member.pairs), reader(member.file, member.pairs), rows)
        else:
            records, listing = reader(segment.records, segment.pairs), reader(segment.listing, segment.pairs)
            yield Block(records, listing, range(segment.pairs), reader(segment.index, 1))


def _joined(blocks: list[Block]) -> Block:
    records = RowReader.joined(block.records for block in blocks)
    return Block(records, RowReader.joined(block.listing for block in blocks), range(len(records)))

"""Cuts a stream of tables into chunks. Where they end follows from the row numbers alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from pairsieve.jobs.spec import JobSpec
from pairsieve.sources.extras import combine
from pairsieve_worker.steps import sample


class Chunk(NamedTuple):
    number: int
    start: int  # its first row's number
    rows: pa.Table


@dataclass
class Cutter:
    """Stands before the chunk `number`, which begins at the row `start` and has the tables in `waiting` so far."""

    spec: JobSpec
    earlier: list[int]  # the sizes to keep to, for rows that are read again
    number: int = 0
    start: int = 0
    waiting: list[pa.Table] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.start + sum(map(len, self.waiting))

    def whole_chunks(self, tables: Iterable[pa.Table]) -> Iterator[Chunk]:
        count = self.rows - self.start
        for table in tables:
            while (lacking := self._size - count) <= len(table):
                self.waiting.append(table.slice(0, lacking))
                yield from self.rest()
                table, count = table.slice(lacking), 0
            if len(table):
                self.waiting.append(table)
                count += len(table)

    def rest(self) -> Iterator[Chunk]:
        if self.waiting:
            chunk = Chunk(self.number, self.start, combine(self.waiting))
            self.number, self.start, self.waiting = self.number + 1, self.rows, []
            yield chunk

    def pass_over(self, rows: int) -> list[int]:
        """Go past the whole chunks among the job's first `rows` rows, and give their sizes."""
        sizes = []
        while self.start + (size := self._size) <= rows:
            self.number, self.start = self.number + 1, self.start + size
            sizes.append(size)
        return sizes

    @property
    def _size(self) -> int:
        return self.earlier[self.number] if self.number < len(self.earlier) else _chunk_size(self.spec, self.start)


def chunk_sizes(spec: JobSpec, earlier: list[int], rows: int) -> list[int]:
    sizes = (cutter := Cutter(spec, earlier)).pass_over(rows)
    return [*sizes, rows - cutter.start] if rows > cutter.start else sizes


def _chunk_size(spec: JobSpec, rows_so_far: int) -> int:
    """Small while a job may still be small, so that workers share it; then larger, so that it has few files."""
    if size := sample.chunk_size(spec, rows_so_far) or spec.chunk_size:
        return size
    return 256 * min(8, max(1, rows_so_far // 16_384)) if spec.recipe.load.enabled else 16_384

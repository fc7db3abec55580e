"""Rows of many Parquet or Arrow files under one numbering, read only where they are needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from pairsieve.schema.rows import Ref
from pairsieve.storage.batch_files import SUFFIX, read_records
from pairsieve.storage.folder import Folder

T = TypeVar("T")
Files = Callable[[np.ndarray], Sequence[Ref | bytes]]
_THREADS = 8
_GROUPS_PER_READ, _ROWS_PER_READ = 16, 20_000


@dataclass(frozen=True)
class Selection:
    """Some rows of a job as one part. A column is read from `table` if that has it, or else from its reader."""

    ids: np.ndarray  # in the readers, ascending
    table: pa.Table
    reader_of: Callable[[str], "RowReader"]

    def __len__(self) -> int:
        return len(self.ids)

    def read(self, rows: np.ndarray, schema: pa.Schema) -> pa.Table:
        columns = _select(self.table, rows, schema).columns
        readers = {
            at: self.reader_of(name) for at, name in enumerate(schema.names) if name not in self.table.schema.names
        }
        for reader in dict.fromkeys(readers.values()):
            places = [at for at in readers if readers[at] is reader]
            read = reader.read(self.ids[rows], pa.schema(map(schema.field, places)))
            for at, column in zip(places, read.columns, strict=True):
                columns[at] = column
        return pa.table(columns, schema=schema)


Part: TypeAlias = tuple[Folder, str, int] | pa.Table | Selection


class RowReader:
    """`parts` are (folder, name, row count). A row's id is its place in all of them, and `ids` always ascend.

    `files` gives the rows' image files. A collection keeps none, so a sum of readers has none.
    """

    def __init__(self, parts: Sequence[Part], files: Files | None = None) -> None:
        self._parts, self.files = list(parts), files
        self._starts = np.cumsum([0, *(part[2] if isinstance(part, tuple) else len(part) for part in parts)])

    @classmethod
    def of(cls, table: pa.Table) -> "RowReader":
        return cls([table])

    @classmethod
    def joined(cls, readers: Iterable["RowReader"]) -> "RowReader":
        return cls([part for reader in readers for part in reader._parts])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __add__(self, other: "RowReader") -> "RowReader":
        return RowReader.joined([self, other])

    def read(self, ids: np.ndarray, schema: pa.Schema) -> pa.Table:
        """The columns of `schema`. One that a file lacks is null."""
        pieces = self._each_piece(ids, schema, lambda _, piece: piece)
        return pa.concat_tables(pieces) if pieces else schema.empty_table()

    def column(self, ids: np.ndarray, name: str, kind: pa.DataType) -> pa.ChunkedArray:
        return self.read(ids, pa.schema([(name, kind)]))[name]

    def matrix(self, ids: np.ndarray, name: str, dtype: DTypeLike) -> np.ndarray:
        """A column of equally long bytes as one row of numbers for each id. A null gives zeros."""
        matrices: dict[int, np.ndarray] = {}

        def fill(start: int, piece: pa.Table) -> None:
            for values in piece[name].chunks:
                if present := len(values) - values.null_count:
                    rows = _as_bytes(values.drop_null()).view(dtype).reshape(present, -1)
                    # Every call makes an array and only the first is kept. The others' untouched zeros cost no memory.
                    matrix = matrices.setdefault(rows.shape[1], np.zeros((len(ids), rows.shape[1]), dtype))
                    valid = values.is_valid().to_numpy(zero_copy_only=False) if values.null_count else slice(None)
                    matrix[start : start + len(values)][valid] = rows
                start += len(values)

        self._each_piece(ids, pa.schema([(name, pa.binary())]), fill)
        (matrix,) = matrices.values() or [np.zeros((len(ids), 0), dtype)]
        return matrix

    def hashes(self, ids: np.ndarray, name: str) -> np.ndarray:
        """A column of hex digits as rows of 64-bit words."""
        octets = np.frombuffer(bytes.fromhex(self.matrix(ids, name, np.uint8).tobytes().decode()), np.uint8)
        octets = octets.reshape(len(ids), len(octets) // max(1, len(ids)))
        return np.pad(octets, ((0, 0), (0, -octets.shape[1] % 8))).view(np.uint64)

    def _each_piece(self, ids: np.ndarray, schema: pa.Schema, use: Callable[[int, pa.Table], T]) -> list[T]:
        """`use(place in ids, rows)` for consecutive pieces of the rows, several files at a time."""
        bounds = np.searchsorted(ids, self._starts)

        def one_part(number: int) -> list[T]:
            start, used = bounds[number], []
            for piece in _pieces(self._parts[number], ids[start : bounds[number + 1]] - self._starts[number], schema):
                used.append(use(start, piece))
                start += len(piece)
            return used

        with ThreadPoolExecutor(_THREADS) as threads:
            return [result for used in threads.map(one_part, np.flatnonzero(np.diff(bounds))) for result in used]


def _pieces(part: Part, rows: np.ndarray, schema: pa.Schema) -> Iterable[pa.Table]:
    if isinstance(part, Selection):
        return [part.read(rows, schema)]
    if not isinstance(part, tuple):
        return [_select(part, rows, schema)]
    if part[1].endswith(SUFFIX):
        pieces = read_records(part[0], part[1], rows, schema.names)
        return (_select(piece, np.arange(len(piece)), schema) for piece in pieces)
    return _parquet_pieces(part[0], part[1], rows, schema)


def _parquet_pieces(folder: Folder, name: str, rows: np.ndarray, schema: pa.Schema) -> Iterator[pa.Table]:
    with folder.parquet(name) as parquet:
        metadata = parquet.metadata
        sizes = np.array([metadata.row_group(number).num_rows for number in range(metadata.num_row_groups)])
        group = np.searchsorted(sizes.cumsum(), rows, side="right")
        inside = rows - (sizes.cumsum() - sizes)[group]
        needed, firsts = np.unique(group, return_index=True)
        at_once = np.clip(_ROWS_PER_READ // sizes.max(initial=1), 1, _GROUPS_PER_READ)
        for start, stop in pairwise([*firsts[::at_once], len(rows)]):
            groups = needed[(firsts >= start) & (firsts < stop)]
            offsets = (sizes[groups].cumsum() - sizes[groups])[np.searchsorted(groups, group[start:stop])]
            table = parquet.read_row_groups(groups.tolist(), schema.names, use_threads=False)
            yield _select(table, offsets + inside[start:stop], schema)


def _select(table: pa.Table, rows: np.ndarray, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if field.name not in table.column_names:
            return pa.nulls(len(rows), field.type)
        values = table[field.name]
        return (values if len(rows) == len(values) else values.take(rows)).cast(field.type)

    return pa.table([column(field) for field in schema], schema=schema)


def _as_bytes(values: pa.Array) -> np.ndarray:
    offsets = np.frombuffer(values.buffers()[1], np.int32)[values.offset :]
    return np.frombuffer(values.buffers()[2], np.uint8)[offsets[0] : offsets[len(values)]]

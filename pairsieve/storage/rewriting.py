"""Changes files that are published. Each is replaced in one step, since revisions share files by hard links."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pairsieve.storage.folder import Folder


class Replacing(Folder):
    """A folder in which the last writer of a name wins, so that what wrote a file once can write it again."""

    @contextmanager
    def create(
        self, name: str, *, exclusive: bool = False, replace: bool = False, sync: bool = True
    ) -> Iterator[BinaryIO]:
        with super().create(name, replace=True, sync=sync) as file:
            yield file


def rewrite_table(folder: Folder, name: str, change: Callable[[pa.Table, int], pa.Table]) -> None:
    """`change` gets each row group and the place of its first row. The footer's notes and the compression stay."""
    with folder.parquet(name) as old, folder.create(name, replace=True) as file:
        schema, start = _nullable(old.schema_arrow), 0
        columns = [old.metadata.row_group(0).column(at) for at in range(len(old.schema))] if old.num_row_groups else []
        packed = [column.path_in_schema for column in columns if column.compression != "UNCOMPRESSED"]
        plain: dict[str, Any] = {"use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(file, schema, compression=dict.fromkeys(packed, "snappy"), **plain) as writer:
            for group in map(old.read_row_group, range(old.num_row_groups)):
                if len(changed := change(group, start)):
                    writer.write_table(pa.table(changed.columns, schema=schema))
                start += len(group)


def blanked(table: pa.Table, rows: np.ndarray, values: Mapping[str, Any], keep: tuple[str, ...] = ()) -> pa.Table:
    """With `values` in those of `rows` that the table has, and null in their other cells but for `keep`'s."""
    places = np.unique(rows[(rows >= 0) & (rows < len(table))]).tolist()

    def changed(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        cell = pa.array([values[name]], column.type) if name in values else pa.nulls(1, column.type)
        chunks, start = [], 0
        for place in places:
            chunks += [*column[start:place].chunks, cell]
            start = place + 1
        return pa.chunked_array([*chunks, *column[start:].chunks], column.type)

    named = zip(table.column_names, table.columns, strict=True)
    return pa.table(
        [old if name in keep else changed(name, old) for name, old in named], schema=_nullable(table.schema)
    )


def _nullable(schema: pa.Schema) -> pa.Schema:
    return pa.schema([field.with_nullable(True) for field in schema], schema.metadata)

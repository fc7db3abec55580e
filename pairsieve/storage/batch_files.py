"""Arrow files of which one batch can be read alone. In Parquet, the footer would grow with each batch's columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from pairsieve.storage.batching import in_batches
from pairsieve.storage.folder import Folder, footer_with

SUFFIX = ".arrow"
_ROWS_PER_BATCH, _BATCHES_PER_PIECE = 8, 64
_FEW_ROWS = 64


def write_records(folder: Folder, name: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """For rows that are read here and there."""
    noted = schema.with_metadata(footer_with({"rows_per_batch": _ROWS_PER_BATCH}))
    with folder.create(name) as file, pa.ipc.new_file(file, noted) as writer:
        for piece in in_batches((table.cast(schema) for table in tables), _ROWS_PER_BATCH * _BATCHES_PER_PIECE):
            writer.write_table(piece.combine_chunks(), _ROWS_PER_BATCH)


def read_records(folder: Folder, name: str, rows: np.ndarray, columns: Sequence[str]) -> Iterator[pa.Table]:
    """`rows`, which ascend, in pieces, with those of `columns` that the file has."""
    with _opened(folder, name, columns, _is_dense(rows)) as (reader, notes):
        size = notes["rows_per_batch"]
        needed, places = np.unique(rows // size, return_inverse=True)
        for start in range(0, len(needed), _BATCHES_PER_PIECE):
            table = pa.Table.from_batches(map(reader.get_batch, needed[start : start + _BATCHES_PER_PIECE].tolist()))
            some = slice(*np.searchsorted(places, [start, start + _BATCHES_PER_PIECE]))
            yield table.replace_schema_metadata().take((places[some] - start) * size + rows[some] % size)


def _is_dense(rows: np.ndarray) -> bool:
    """Whether an object store had better send all from the first row to the last, than each batch on request."""
    return len(rows) > _FEW_ROWS and 2 * len(rows) > rows[-1] - rows[0]


@contextmanager
def _opened(
    folder: Folder, name: str, columns: Sequence[str], is_dense: bool
) -> Iterator[tuple[pa.ipc.RecordBatchFileReader, dict[str, int]]]:
    with folder.open(name) if is_dense and not folder.is_local else folder.open_scattered(name) as file:
        schema = pa.ipc.open_file(file).schema
        # With no field named, Arrow reads them all.
        fields = [at for at, column in enumerate(schema.names) if column in columns] or [0]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        yield pa.ipc.open_file(file, options=options), folder.notes_of(name, schema)

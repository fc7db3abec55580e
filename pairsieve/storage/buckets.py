"""How many tasks hand rows to many others: each writes one Arrow file, with a batch for each task that reads."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from pairsieve.storage.folder import Folder, footer_with

_THREADS = 8


def write_buckets(
    folder: Folder, name: str, table: pa.Table, buckets: np.ndarray, count: int, compress: bool = True
) -> None:
    """`buckets` has one number under `count` for each row, or a line of different ones, where -1 is none."""
    lines = buckets[:, None] if buckets.ndim == 1 else buckets
    order = np.argsort(lines.ravel(), kind="stable")
    bounds = np.searchsorted(lines.ravel()[order], np.arange(count + 1))
    batch, places = _one_batch(table), np.split(order // lines.shape[1], bounds)[1:-1]
    write_in_order(folder, name, table.schema, map(batch.take, places), compress)


def write_in_order(
    folder: Folder, name: str, schema: pa.Schema, buckets: Iterable[pa.Table | pa.RecordBatch], compress: bool = True
) -> None:
    options = pa.ipc.IpcWriteOptions(compression="lz4" if compress else None, use_threads=False)
    with folder.create(name) as file, pa.ipc.new_file(file, schema.with_metadata(footer_with()), options=options) as to:
        for bucket in buckets:
            to.write_batch(_one_batch(bucket) if isinstance(bucket, pa.Table) else bucket)


def _one_batch(table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)


def read_bucket(folder: Folder, names: Iterable[str], bucket: int) -> pa.Table:
    """From each of the files in turn."""

    def read(name: str) -> pa.Table:
        with folder.open_scattered(name) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            folder.notes_of(name, reader.schema)
            return pa.Table.from_batches([reader.get_batch(bucket)]).replace_schema_metadata()

    with ThreadPoolExecutor(1 if folder.is_local else _THREADS) as threads:
        return pa.concat_tables(threads.map(read, names))

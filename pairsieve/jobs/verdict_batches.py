"""A job's verdicts a batch at a time, so that what reads them holds no more for a large job than for a small one."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from pairsieve.storage.folder import Folder

BATCH_ROWS = 20_000
_VERDICTS = "verdicts.parquet"
# Each call is one pass, in row order, over those of the listed columns that exist.
Batches = Callable[[list[str]], Iterable[pa.Table]]


def table_batches(verdicts: pa.Table, rows: int = BATCH_ROWS) -> Batches:
    def batches(columns: list[str]) -> Iterator[pa.Table]:
        table = verdicts.select(_among(verdicts.schema, columns))
        return (table.slice(start, rows) for start in range(0, len(verdicts), rows))

    return batches


def stored_batches(folder: Folder, name: str = _VERDICTS) -> Batches:
    def batches(columns: list[str]) -> Iterator[pa.Table]:
        with folder.parquet(name) as parquet:
            names, groups = _among(parquet.schema_arrow, columns), range(parquet.num_row_groups)
            at_once = max(1, BATCH_ROWS * len(groups) // max(1, parquet.metadata.num_rows))
            # A reader of the whole file would keep what it has read of earlier row groups.
            for start in groups[::at_once]:
                for batch in parquet.iter_batches(
                    BATCH_ROWS, groups[start : start + at_once], names, use_threads=False
                ):
                    yield pa.Table.from_batches([batch])

    return batches


def stored_columns(out: Folder) -> list[str]:
    """Keeps nothing of the footer, which is large in a large file."""
    with out.parquet(_VERDICTS) as parquet:
        return list(parquet.schema_arrow.names)


def _among(schema: pa.Schema, columns: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(columns) if name in schema.names]

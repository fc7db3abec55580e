"""A stream of tables, cut anew."""

from collections.abc import Iterable, Iterator

import pyarrow as pa


def in_batches(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Each has `size` rows but for the last, and none is empty. The tables share one schema."""
    waiting: list[pa.Table] = []
    count = 0
    for table in tables:
        while count + len(table) >= size:
            yield pa.concat_tables([*waiting, table.slice(0, size - count)])
            table, waiting, count = table.slice(size - count), [], 0
        waiting, count = [*waiting, table], count + len(table)
    if count:
        yield pa.concat_tables(waiting)

"""Rows under a table's own column names, turned into pairs: an image, a caption, a key and the other columns."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from pairsieve.schema.rows import AS_WRITTEN, Columns
from pairsieve.sources.extras import as_text
from pairsieve.sources.names import USUAL, candidates, fold
from pairsieve.sources.tables import ManifestRows, Row, to_table


def pair_tables(
    batches: Iterable[ManifestRows], found: Columns, asked: Columns, locate: Callable[[Any], Row]
) -> Iterator[pa.Table]:
    """`found` are the columns at the table's start, and `locate` makes a row of an image cell."""
    for batch in batches:
        for role in USUAL:  # in JSON, a field may first appear far down the file
            if getattr(found, role) is None and (late := candidates(role, batch.columns, asked)):
                found = found.model_copy(update={role: late[0]})
        yield _table(batch, found, asked, locate)


def _table(batch: ManifestRows, found: Columns, asked: Columns, locate: Callable[[Any], Row]) -> pa.Table:
    images, captions, keys = (_values(batch, name) for name in (found.image, found.caption, found.key))
    rows = list(map(locate, images))
    consumed = consumed_columns(found, asked)
    for row, caption, key in zip(rows, captions, keys, strict=True):
        if caption is not None:
            row.raw_caption = caption if type(caption) is str else caption_text(caption)
        if key is not None:
            row.key = as_text(key) or None
    if list in map(type, captions):  # the first caption is judged, and none is lost
        consumed.discard(found.caption)
    for index, problem in batch.problems.items():
        rows[index].fail("read", problem)
    extras = {
        name: batch.to_array(values) if isinstance(values, list) else values
        for name, values in batch.columns.items()
        if name not in consumed
    }
    table = to_table(rows, extras)
    for name in filter(extras.__contains__, batch.as_written):
        table = table.append_column(AS_WRITTEN + name, batch.as_written[name])
    return table


def caption_text(value: Any) -> str | None:
    if isinstance(value, list):
        value = value[0] if value else None
    return value.decode(errors="replace") if isinstance(value, bytes) else as_text(value)


def consumed_columns(found: Columns, asked: Columns) -> set[str | None]:
    """An `id` that we only took for the key stays among the other columns too."""
    return {found.image, found.caption, found.key if asked.key or fold(found.key or "") == "key" else None}


def _values(batch: ManifestRows, name: str | None) -> list[Any]:
    values = batch.columns.get(name) if name is not None else None
    if values is None:
        return [None] * batch.count
    return values if isinstance(values, list) else list(values.to_pylist())

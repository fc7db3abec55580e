"""A column as the texts that rules compare, the same whatever type a chunk or the whole job gave it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.schema.rows import EXTRA
from pairsieve.sources.extras import as_text
from pairsieve_worker.engine.sheet import Sheet


@dataclass(frozen=True)
class Texts:
    """Each row has one at least: its value, each item of a list, or "" where it has none."""

    values: pa.ChunkedArray
    rows: np.ndarray  # of each value; they ascend

    @property
    def missing(self) -> np.ndarray:
        return ~self.any(pc.not_equal(self.values, ""))

    def any(self, marked: Any) -> np.ndarray:
        """For each row, whether one of its values is marked."""
        return np.bincount(self.rows, np.asarray(marked)) > 0

    def place(self, row: int, marked: np.ndarray | None = None) -> int:
        """That of the row's first value, or first marked one."""
        start, end = np.searchsorted(self.rows, [row, row + 1])
        return int(start if marked is None else start + marked[start:end].argmax())


def column_texts(sheet: Sheet, name: str) -> Texts:
    texts = pc.utf8_trim_whitespace(_as_text(_column(sheet, name)).fill_null(""))
    # A list is JSON by now, as it is in a CSV and in a column that has other values too.
    lists = np.flatnonzero(pc.starts_with(texts, "[").to_numpy())
    if not len(lists) or name.lower() in ("caption", "key"):
        return Texts(texts, np.arange(len(sheet)))
    items = [_items(text) for text in texts.take(lists).to_pylist()]
    counts = np.ones(len(sheet), int)
    counts[lists] = list(map(len, items))
    rows = np.repeat(np.arange(len(sheet)), counts)
    order, in_list = rows.copy(), np.isin(rows, lists)
    order[in_list] = len(sheet) + np.arange(in_list.sum())
    flat = pa.array([item for some in items for item in some], pa.string())
    return Texts(pa.chunked_array([*texts.chunks, flat]).take(order), rows)


def _column(sheet: Sheet, name: str) -> pa.ChunkedArray:
    def given(name: str) -> pa.ChunkedArray:
        return _as_text(sheet.column(sheet.extra(name) or sheet.extra(name.removeprefix("input_")) or EXTRA + name))

    image = sheet.column("image")
    fetched = pc.if_else(pc.match_substring(image, "://"), image, None)
    match name.lower():
        case "key":
            return sheet.column("key")
        case "caption":
            return pc.coalesce(sheet.column("caption"), sheet.column("raw_caption"))
        case "url":
            return pc.coalesce(given("url"), fetched, given("image_url"))
        case "image_url":
            return pc.coalesce(fetched, given("image_url"), given("url"))
        case "image":
            return pc.coalesce(image, given("image_url"), given("url"))
    return given(name)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_float32(kind):  # through text, 0.7 is the 0.7 that its author meant
        return _as_text(column.cast(pa.string()).cast(pa.float64()))
    if kind in (pa.string(), pa.large_string(), pa.null(), pa.bool_()) or pa.types.is_integer(kind):
        return column.cast(pa.string())
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):  # as some writers of Parquet store text
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
    return pa.chunked_array([pa.array(map(as_text, column.to_pylist()), pa.string())])


def _items(text: str) -> list[str]:
    try:
        return [(as_text(item) or "").strip() for item in orjson.loads(text)] or [""]
    except orjson.JSONDecodeError:
        return [text]

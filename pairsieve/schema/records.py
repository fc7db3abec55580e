"""Rows of any Arrow types as JSON."""

import base64
from typing import Any

import orjson
import pyarrow as pa


def to_values(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The column's values, ready for `to_json`."""
    values: list[Any] = column.cast(_plain(column.type)).to_pylist()
    return values


def to_records(table: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    names = table.column_names
    return [dict(zip(names, row, strict=True)) for row in zip(*map(to_values, table.columns), strict=True)]


def to_json(value: Any) -> bytes:
    """NaN and infinity become null, bytes base64, and decimals text."""
    return orjson.dumps(value, default=to_text)


def to_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _plain(kind: pa.DataType) -> pa.DataType:
    """Times as text, since Python's own types hold neither nanoseconds nor every year; maps as lists of structs."""
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return pa.string()
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_plain(field.type)) for field in kind)
    if pa.types.is_map(kind):
        return pa.list_(pa.struct({"key": _plain(kind.key_type), "value": _plain(kind.item_type)}))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(_plain(kind.value_type))
    return kind

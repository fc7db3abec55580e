"""The input's other columns: typed where their values agree, text where they do not."""

import base64
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pairsieve.errors import InvalidInput

MAX_FIELDS = 200  # distinct JSON fields of one file; the rest share the column OVERFLOW
MAX_COLUMNS = 2_000
OVERFLOW = "other_fields"
_MAX_DEPTH = 8
_MISFITS = (pa.ArrowException, OverflowError, TypeError)


def combine(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate tables whose columns differ. A column becomes text where no other type holds all its values."""
    names = list(dict.fromkeys(name for table in tables for name in table.column_names))
    if len(names) > MAX_COLUMNS:
        raise InvalidInput(f"The source has over {MAX_COLUMNS:,} different columns. Remove some.", "source")
    columns = [dict(zip(table.column_names, table.columns, strict=True)) for table in tables]
    missing = [pa.chunked_array([pa.nulls(len(table))]) for table in tables]
    return pa.table({name: _join([c.get(name, m) for c, m in zip(columns, missing, strict=True)]) for name in names})


def _join(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    kinds = list(dict.fromkeys(part.type for part in parts if part.type != pa.null())) or [pa.null()]
    try:
        schemas = [pa.schema([("column", kind)]) for kind in kinds]
        kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        # Arrow would wrap large unsigned numbers round to negative ones.
        if _is_storable(kind) and (len(kinds) == 1 or pa.uint64() not in kinds):
            return pa.chunked_array([chunk for part in parts for chunk in _cast(part, kind)], kind)
    except _MISFITS:
        pass
    return pa.chunked_array([_texts(part.to_pylist()) for part in parts], pa.string())


def _cast(part: pa.ChunkedArray, kind: pa.DataType) -> list[pa.Array]:
    if part.type == kind:
        return list(part.chunks)
    if part.type == pa.null():
        return [pa.nulls(len(part), kind)]
    # Arrow's own cast spoils a list of nulls.
    return [pa.array(part.to_pylist(), kind)] if kind.num_fields else list(part.cast(kind).chunks)


def _is_storable(kind: pa.DataType, depth: int = 0) -> bool:
    if pa.types.is_union(kind) or depth > _MAX_DEPTH:
        return False
    if pa.types.is_struct(kind) and not 0 < kind.num_fields <= MAX_FIELDS:
        return False
    return all(_is_storable(kind.field(index).type, depth + 1) for index in range(kind.num_fields))


def to_columns(records: Sequence[dict[str, Any]], known: dict[str, None]) -> dict[str, list[Any]]:
    """Turn JSON objects into columns. `known` collects the field names of one file, up to `MAX_FIELDS`."""
    names = dict.fromkeys(name for fields in dict.fromkeys(map(tuple, records)) for name in fields)
    for name in names:
        if len(known) < MAX_FIELDS:
            known[name] = None
    columns = {name: [record.get(name) for record in records] for name in names if name in known}
    if len(columns) < len(names):
        rest = ({name: value for name, value in record.items() if name not in known} for record in records)
        columns[OVERFLOW] = [as_text(fields or None) for fields in rest]
    return columns


def to_array(values: list[Any]) -> pa.Array:
    """Values parsed from JSON, as one column."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float} or (len(kinds) <= 1 and (kinds.isdisjoint({dict, list}) or _is_modest(values))):
        try:
            if _is_storable((array := pa.array(values)).type):
                return array
        except _MISFITS:
            pass
    return _texts(values)


def _is_modest(values: list[Any]) -> bool:
    """Asked before Arrow builds a child array for every key that any row has."""
    for _ in range(_MAX_DEPTH):
        objects = [value for value in values if type(value) is dict]
        if len(set().union(*objects)) > MAX_FIELDS:
            return False
        lists = [value for value in values if type(value) is list] + [list(value.values()) for value in objects]
        values = [item for items in lists for item in items if type(item) in (dict, list)]
    return not values


def _texts(values: list[Any]) -> pa.Array:
    return pa.array([as_text(value) for value in values], pa.string())


def as_text(value: Any) -> str | None:
    """Text stays as it is; anything else becomes JSON, the same whatever wider type Arrow gave it on the way."""
    if value is None or isinstance(value, str):
        return value
    try:
        plain = _plain(value)
        return plain if plain is None or isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    except RecursionError:
        return "(nested too deeply)"


def _plain(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return None
        case float() if value.is_integer() and abs(value) <= 2**53:
            return int(value)
        case None | str() | int() | float():
            return value
        case dict():
            return {name: _plain(item) for name, item in sorted(value.items()) if item is not None}
        case list() | tuple():
            return [_plain(item) for item in value]
        case np.ndarray():
            return _plain(value.tolist())
        case bytes():
            return base64.b64encode(value).decode()
    return str(value)

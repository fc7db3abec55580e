"""img2dataset's `exif` column, which holds every tag of the original as JSON, its thumbnail included."""

from contextlib import suppress
from typing import Any

import orjson
import pyarrow as pa


def with_notices_alone(table: pa.Table) -> pa.Table:
    """The column keeps its type, and only the copyright notice. What cannot be read as tags is emptied."""
    for index, field in enumerate(table.schema):
        if field.name.lower() == "exif":
            batches = table.select([index]).to_batches(5_000)
            chunks = [pa.array([_notice_alone(tags) for tags in batch[0].to_pylist()], field.type) for batch in batches]
            table = table.set_column(index, field.with_nullable(True), pa.chunked_array(chunks, field.type))
    return table


def _notice_alone(tags: Any) -> Any:
    match tags:
        case None | "" | "{}" | int() | float():
            return tags
        case str():
            with suppress(orjson.JSONDecodeError):
                if isinstance(parsed := orjson.loads(tags), dict):
                    return orjson.dumps(_notice_alone(parsed)).decode()
            return "{}"
        case dict():
            return {name: text for name, text in tags.items() if _is_notice(name, text)}
        case list():  # a map
            return [pair for pair in tags if isinstance(pair, tuple) and _is_notice(*pair)]
    return None


def _is_notice(name: object, text: object) -> bool:
    return isinstance(text, str) and str(name).lower().endswith("copyright")

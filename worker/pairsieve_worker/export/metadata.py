"""What is stored beside each image: a row of the shard's Parquet file, and KEY.json."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.schema.records import to_records
from pairsieve.schema.samples import ONLY_IN_VERDICTS
from pairsieve.schema.verdict import VERDICT_SCHEMA

# Hugging Face's loader takes each JSON field's type from the first five samples, and fails on a value in a field
# that was null in all five. So missing text is "", and scores that few pairs have are in the Parquet file alone.
_TYPING_SAMPLES = 5
_SPARSE = ["synthetic_clip_score", "agreement"]
_OTHERS = "other_captions"
_TEXT = [field.name for field in VERDICT_SCHEMA if field.type == pa.string()]


def metadata(samples: pa.Table) -> pa.Table:
    """The verdicts under img2dataset's names. An input that has such a column knows better where the image is from."""
    image = samples["image"]
    origin = {
        "url": pc.if_else(pc.match_substring(image, "://"), image, None),
        "original_width": samples["width"],
        "original_height": samples["height"],
    }
    table = samples.drop_columns(ONLY_IN_VERDICTS)
    for name, column in origin.items():
        if name not in table.column_names:
            table = table.append_column(name, column)
    return table


def without(table: pa.Table, names: list[str]) -> pa.Table:
    """Names are found in any case."""
    unwanted = {name.lower() for name in names}
    return table.select([name for name in table.column_names if name.lower() not in unwanted])


def json_records(table: pa.Table) -> list[dict[str, Any]]:
    table = table.drop_columns([name for name in _SPARSE if name in table.column_names])
    for index, field in enumerate(table.schema):
        if field.name in (*_TEXT, "url") and field.type == pa.string():
            table = table.set_column(index, field, table[index].fill_null(""))
    return to_records(table)


def typed_first(table: pa.Table) -> list[int]:
    """An order of the leading rows that brings a value of every field to the front. Empty if none is needed."""
    records = json_records(table)
    firsts = {
        next((index for index, record in enumerate(records) if _has_type(record[name])), 0) for name in records[0]
    }
    if max(firsts) < _TYPING_SAMPLES:
        return []
    return sorted(range(max(firsts) + 1), key=lambda index: index not in firsts)


def has_other_captions(samples: pa.Table) -> bool:
    return _OTHERS in samples.column_names and bool(pc.max(pc.list_value_length(samples[_OTHERS])).as_py())


def type_other_captions(records: list[dict[str, Any]]) -> None:
    """For a job whose first other captions come too late to be moved forward. Its own text is true of any pair."""
    if not any(record[_OTHERS] for record in records[:_TYPING_SAMPLES]):
        records[0][_OTHERS] = [records[0]["text"]]


def _has_type(value: Any) -> bool:
    return value is not None and value != [] and value == value  # NaN is written as null

"""CSV whose text stays text in a spreadsheet."""

from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pairsieve.schema.records import to_json, to_text, to_values

_FORMULA = r"\s*[-=+@＝＋－＠]|[\t\r\n]"
_BATCH = 5_000


def write_csv(file: IO[bytes], table: pa.Table, header: bool = True) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, column names too."""
    names = _defuse(pa.array(table.column_names, pa.string())).to_pylist()
    for start in range(0, max(1, len(table)), _BATCH):
        cells = pa.table([_cells(column) for column in table.slice(start, _BATCH).columns], names)
        pyarrow.csv.write_csv(cells, file, pyarrow.csv.WriteOptions(include_header=header and not start))


def without_apostrophes(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """As they were before `write_csv`."""
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def _cells(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind == pa.bool_():
        return column
    if kind != pa.string():
        column = pa.array(map(_cell, to_values(column)), pa.string())
    return _defuse(column)


def _cell(value: object) -> str | None:
    if value is None:
        return None
    return to_json(value).decode() if isinstance(value, list | dict) else to_text(value)


def _defuse(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    formula = pc.match_substring_regex(texts, f"^({_FORMULA})")
    return pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)

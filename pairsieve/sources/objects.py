"""Columns in memory, of Arrow's or of Python objects, as the rows that a manifest's reader would make."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from pairsieve.errors import BadRow, InvalidInput
from pairsieve.sources.extras import as_text, to_array
from pairsieve.sources.parquet import plain, rows_at_once, valid_text
from pairsieve.sources.tables import ManifestRows
from pairsieve.sources.values import plain_value, weight

Column: TypeAlias = "list[Any] | pa.ChunkedArray"


def manifest_rows(labels: Sequence[Any], columns: Sequence[Column], count: int = 0) -> Iterator[ManifestRows]:
    """In pieces of bounded size, so that only a few images are copied or encoded at once."""
    names, count = list(map(str, labels)), count or max(map(len, columns), default=0)
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InvalidInput(f"The table has more than one column {twice[0]!r}. Rename or drop one.", "source")
    row_bytes = sum(sum(map(weight, c)) if isinstance(c, list) else c.nbytes for c in columns) // max(count, 1)
    size = rows_at_once(row_bytes, [column.type for column in columns if not isinstance(column, list)])
    for start in range(0, count, size):
        problems: dict[int, BadRow] = {}
        piece = {n: _read(n, c[start : start + size], problems) for n, c in zip(names, columns, strict=True)}
        yield ManifestRows(min(size, count - start), piece, problems, _to_array)


def _read(name: str, column: Column, problems: dict[int, BadRow]) -> list[Any] | pa.Array:
    not_text = BadRow("invalid_text", f"Column {name!r} is not valid UTF-8.")
    if not isinstance(column, list):
        array, invalid = valid_text(plain(column.combine_chunks()))
        problems |= dict.fromkeys(invalid, not_text)
        if _fits_parquet(array.type):
            return array
        column = array.to_pylist()
    values = []
    for index, value in enumerate(column):
        try:
            values.append(plain_value(value))
        except (BadRow, UnicodeError) as error:
            problems[index] = error if isinstance(error, BadRow) else not_text
            values.append(None)
    return values


def _to_array(values: list[Any]) -> pa.Array:
    array = to_array(values)
    return array if _fits_parquet(array.type) else pa.array([as_text(value) for value in values], pa.string())


def _fits_parquet(kind: pa.DataType) -> bool:
    try:
        pq.ParquetWriter(pa.BufferOutputStream(), pa.schema([("column", kind)])).close()
    except pa.ArrowException:
        return False
    return True

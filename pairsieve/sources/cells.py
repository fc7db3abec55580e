"""The cells of a CSV column: numbers where nothing is lost or guessed by that, else text."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Numbers as programs print them. "007", "1.10", "1e5", "+44" and long ids are spelt in ways that a number would forget.
_WHOLE = r"^(0|-?[1-9]\d{0,17})$"
_FRACTION = r"^-?((0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?|\d(\.\d+)?[eE][-+]\d{1,2})$"
_SAFE_DIGITS = 15  # a float64 holds any number of so many
_MARKED = r"^[\s\d+-]*[.,][\s\d.,eE+-]+$"
_DOUBTFUL = r"^-?[1-9]\d{0,2}[.,]\d{3}$"  # 1.645 and 1,645 may each be either of two numbers


def typed(values: list[Any], decimal_comma: bool) -> pa.Array:
    """Numbers where every value is one."""
    texts = pa.array(values, pa.string())
    if texts.null_count == len(texts):
        return pa.nulls(len(texts))
    if decimal_comma and _is_in_doubt(texts):
        return texts
    numbers = pc.replace_substring(texts, ",", ".") if decimal_comma else texts
    if _all_match(numbers, _WHOLE):
        return numbers.cast(pa.int64())
    if _all_match(numbers, _FRACTION) and _has_every_digit(floats := numbers.cast(pa.float64()), numbers):
        return floats
    return texts


def marked_columns(columns: Mapping[str, list[Any]]) -> dict[str, pa.Array]:
    """Of each column that has any, the cells that are numbers with a point or a comma."""
    found = {}
    for name, values in columns.items():
        texts = pa.array(values, pa.string())
        if pc.any(marked := pc.match_substring_regex(texts, _MARKED)).as_py():
            found[name] = pc.if_else(marked, texts, None)
    return found


def _is_in_doubt(texts: pa.Array) -> bool:
    """Only a value such as 0,5 shows that the 1,645 beside it is a fraction."""
    doubtful = pc.match_substring_regex(texts, _DOUBTFUL)
    unsure, sure = texts.filter(doubtful), texts.filter(pc.invert(doubtful))
    return _any_has(unsure, ".") or (len(unsure) > 0 and (_any_has(sure, ".") or not _any_has(sure, ",")))


def _any_has(texts: pa.Array, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(texts, mark)).as_py())


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in (texts[:8], texts))


def _has_every_digit(floats: pa.Array, texts: pa.Array) -> bool:
    printed = floats.cast(pa.string())
    doubtful = pc.and_(pc.greater(pc.binary_length(texts), _SAFE_DIGITS), pc.not_equal(printed, texts))
    ours, theirs = (map(Decimal, column.filter(doubtful).to_pylist()) for column in (printed, texts))
    return list(ours) == list(theirs)

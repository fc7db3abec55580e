"""An input column as numbers, whichever way its author wrote decimals and thousands."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.schema.rows import AS_WRITTEN, EXTRA
from pairsieve_worker.engine.sheet import Sheet

_BLANKS = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none", "-"])
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"  # 1 640 and 1'640


@dataclass(frozen=True)
class Numbers:
    """The two readings differ only for a value such as 1,640 in a column that does not show which is meant.

    More rows can settle such a value or put it in doubt, but never turn one settled reading into the other.
    So what fails a rule under both readings in a chunk fails it under at least one in the whole job.
    """

    values: np.ndarray  # NaN for a blank, and for what is unreadable
    or_else: np.ndarray
    unreadable: np.ndarray  # neither a number nor a blank
    signs: frozenset[str]  # of how the column is written


def input_numbers(sheet: Sheet, name: str, whole: bool = False, signs: frozenset[str] = frozenset()) -> Numbers:
    """`signs` are those that other rows show, and `whole` says that no row of the job is left out."""
    found = sheet.extra(name) or ""
    column, written = sheet.column(found, pa.float64()), sheet.column(AS_WRITTEN + found.removeprefix(EXTRA))
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type) or pa.types.is_temporal(column.type):
        nothing = np.full(len(sheet), np.nan)
        return Numbers(nothing, nothing, column.is_valid().to_numpy(), signs)
    signs |= {"as_written"} if written.null_count < len(sheet) else set()
    if (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)) and "as_written" not in signs:
        if pa.types.is_float32(column.type):  # through text, 0.7 is the 0.7 that its author meant
            column = column.cast(pa.string()).cast(pa.float64())
        values = np.asarray(column.to_numpy(), float)
        return Numbers(values, values, np.zeros(len(sheet), bool), signs)
    text = pc.coalesce(written.cast(pa.string()), column.cast(pa.string()))
    return _from_text(pc.utf8_trim(pc.utf8_lower(text), ' "'), written.is_valid().to_numpy(), whole, signs)


def _from_text(text: pa.ChunkedArray, among_semicolons: np.ndarray, whole: bool, signs: frozenset[str]) -> Numbers:
    for word, digit in [("true", "1"), ("false", "0")]:
        text = pc.if_else(pc.equal(text, word), digit, text)
    by_point, by_comma = _read(text, decimal=".", thousands=","), _read(text, decimal=",", thousands=".")
    no_point, no_comma = np.isnan(by_point), np.isnan(by_comma)
    unreadable = no_point & no_comma & ~pc.is_in(text.fill_null(""), _BLANKS).to_numpy()
    by_point, by_comma = np.where(no_point, by_comma, by_point), np.where(no_comma, by_point, by_comma)
    # Programs print 1.645 for a fraction, and in another chunk it may have been typed and judged as one.
    printed = _matches(text, r"\.") & ~among_semicolons
    shown = {"point": no_comma & ~no_point, "comma": no_point & ~no_comma}
    if whole:
        padded = {"padded_comma": _matches(text, r",\d\d0$"), "padded_point": _matches(text, r"\.\d\d0$") & ~printed}
        shown |= padded | {"small": _matches(text, r"^[1-9]\d\d?$")}
    signs |= {sign for sign, rows in shown.items() if rows.any()}
    shows_point, shows_comma = "point" in signs, "comma" in signs
    # Whoever pads decimals to 1,640 does not write 950 beside it. Any other sign, in any chunk, overrules this.
    if not (shows_point or shows_comma) and "small" in signs:
        shows_point, shows_comma = "padded_comma" in signs, "padded_point" in signs
    if shows_point and not shows_comma:
        return Numbers(by_point, by_point, unreadable, signs)
    if shows_comma and not shows_point:
        return Numbers(np.where(printed, by_point, by_comma), by_comma, unreadable, signs)
    return Numbers(by_point, np.where(printed & (not shows_comma), by_point, by_comma), unreadable, signs)


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False).to_numpy())


def _read(text: pa.ChunkedArray, decimal: str, thousands: str) -> np.ndarray:
    """NaN where the text is no number with these marks."""
    point, group = f"[{decimal}]", f"[{thousands}{_SPACES}]"
    plain = rf"(\d+{point}?\d*|{point}\d+)(e[+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(([{thousands}]\d{{3}})+|([{_SPACES}]\d{{3}})+)({point}\d+)?"
    numbers = pc.if_else(pc.match_substring_regex(text, f"^[+-]?({plain}|{grouped})$"), text, None)
    numbers = pc.replace_substring(pc.replace_substring_regex(numbers, group, ""), decimal, ".")
    return np.asarray(numbers.cast(pa.float64()).to_numpy())

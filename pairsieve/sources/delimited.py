"""Manifests in CSV or TSV, and lists of URLs.

The standard library parses them, row by row, because a broken row must keep its place and spare its neighbours.
"""

import csv
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import IO

from pairsieve.errors import BadRow
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import Columns
from pairsieve.sources.cells import marked_columns, typed
from pairsieve.sources.files import File, decoded, unpacked
from pairsieve.sources.header import TableHeader, find_header
from pairsieve.sources.jsonfile import row_limit, row_too_long
from pairsieve.sources.tables import ManifestRows, in_batches

_MAX_ROWS_IN_QUOTES = 1_000


def read_delimited(file: File, sample: bytes, columns: Columns, limits: Limits) -> Iterator[ManifestRows]:
    header, limit = find_header(file.name, sample, columns), row_limit(limits)
    csv.field_size_limit(max(limit, csv.field_size_limit()))
    blank = [""] * len(header.names)
    decimal_comma = header.separator == ";"  # spreadsheets separate with semicolons where they write 0,5 for a half
    with unpacked(file, limits) as stream:
        for rows in in_batches(_rows(_Lines(stream, limit, header.separator), header, file.name)):
            problems = {index: row for index, row in enumerate(rows) if isinstance(row, BadRow)}
            cells = zip(*(blank if isinstance(row, BadRow) else row for row in rows), strict=True)
            found = {
                name: [cell or None for cell in values]
                for name, values in zip(header.names, cells, strict=True)
                if any(values) or not name.startswith("column_")
            }
            as_written = marked_columns(found) if decimal_comma else {}
            yield ManifestRows(len(rows), found, problems, partial(typed, decimal_comma=decimal_comma), as_written)


class _Lines:
    """Feeds the parser, and takes back the lines that a stray quote made it swallow."""

    def __init__(self, stream: IO[bytes], limit: int, separator: str) -> None:
        self._read = partial(decoded(stream).readline, limit)
        self._returned: deque[str] = deque()
        self._separator = separator
        self.limit = limit
        self.taken: list[str] = []
        self._size = self._rows = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if not self.taken:
            self._size = self._rows = 0
        elif self._size > self.limit or self._rows > _MAX_ROWS_IN_QUOTES:
            raise StopIteration
        line = rest = self._returned.popleft() if self._returned else self._read()
        if not line:
            raise StopIteration
        while len(rest) == self.limit and not rest.endswith("\n"):
            rest, line = self._read(), line[: self.limit] + "\n"
        self.taken.append(line)
        self._size += len(line)
        self._rows += self._separator in line
        return line

    def keep_first(self) -> str:
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        return self.taken[0].removesuffix("\n")


def _rows(lines: _Lines, header: TableHeader, name: str) -> Iterator[tuple[list[str] | BadRow, int]]:
    separator, width = header.separator, len(header.names)
    parser = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=header.spaced)
    for _ in range(header.lines):
        next(lines)
        lines.taken.clear()
    number = header.lines + 1
    while True:
        try:
            cells = next(parser, None)
        except csv.Error:
            cells = []
        if cells is None:
            return
        text = "".join(lines.taken)
        if len(_trim(cells, width)) != width or ('"' in text and _has_bare_quotes(lines.taken, header)):
            text = lines.keep_first()
            cells = _trim(text.split(separator), width) if width > 1 else [text]
        if any(map(str.strip, cells)) and (width == 1 or cells != header.names):
            if len(cells) == width and text.isascii() and len(text) < lines.limit:
                yield cells, len(text)
            else:
                yield _problem(text, len(cells), width, f"Line {number} of {name}", lines.limit) or cells, len(text)
        number += len(lines.taken)
        lines.taken.clear()


def _trim(cells: list[str], width: int) -> list[str]:
    """Remove, in place, the empty cells that trailing separators leave."""
    if len(cells) > width and not any(cells[width:]):
        del cells[width:]
    return cells


def _has_bare_quotes(lines: list[str], header: TableHeader) -> bool:
    """Most TSV is written with no quoting. Quotes count as such only round a tab, a line break or a doubled quote."""
    tabs = len(header.names) - 1
    if header.separator != "\t" or header.quoted or not tabs or '"http' in lines[0]:
        return False
    if len(lines) > 1:
        return all(line.count("\t") >= tabs for line in lines)
    return lines[0].count("\t") == tabs and '""' not in lines[0]


def _problem(text: str, fields: int, width: int, where: str, limit: int) -> BadRow | None:
    if len(text) >= limit:
        return row_too_long(where, limit)
    if fields != width:
        fix = "Quote a value that holds the separator or a line break."
        return BadRow("wrong_field_count", f"{where} has {fields} fields where the table has {width}. {fix}")
    try:
        text.encode()
    except UnicodeEncodeError:
        return BadRow("invalid_text", f"{where} is not UTF-8 text. Save the file as UTF-8.")
    return None

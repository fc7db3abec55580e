"""Where a CSV or TSV table starts. A header is known by its column names, a data row by its image."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from pairsieve.errors import InvalidInput
from pairsieve.guards.access import SCHEME
from pairsieve.schema.rows import Columns
from pairsieve.sources.files import NoRows, extension
from pairsieve.sources.names import IMAGE_EXTENSIONS, candidates, refusal

_LINES_SEARCHED = 50
_URL = re.compile(rf"{SCHEME.pattern}\S+")
_EXTENSION = re.compile(rf"\.({'|'.join(IMAGE_EXTENSIONS)})$", re.IGNORECASE)
_PATH = re.compile(rf"[^\t,;|]+{_EXTENSION.pattern}", re.IGNORECASE)


@dataclass(frozen=True)
class TableHeader:
    separator: str
    names: list[str]
    lines: int  # how many come before the first row
    quoted: bool  # its writer quotes fields that need no quotes
    spaced: bool  # its writer puts a space after each separator


class _Reading(NamedTuple):
    """One line, split at one separator."""

    number: int
    line: str
    separator: str
    cells: list[str]

    @property
    def image(self) -> int | None:
        places = (index for kind in (_URL, _PATH) for index, cell in enumerate(self.cells) if kind.fullmatch(cell))
        return next(places, None)

    @property
    def width(self) -> int:
        return max(index for index, cell in enumerate(self.cells, 1) if cell)


def find_header(file: str, sample: bytes, columns: Columns) -> TableHeader:
    lines = [line.decode("utf-8-sig", "replace")[:100_000] for line in sample.splitlines()[:_LINES_SEARCHED]]
    if lines and "\0" in lines[0]:
        raise InvalidInput(f"{file} is not UTF-8 text, Parquet, a tar or a zip. Save a table as UTF-8.", "source")
    readings = [
        _Reading(number, line, separator, cells)
        for number, line in enumerate(lines)
        for separator in (",;\t|" if extension(file) == "csv" else "\t,;|")
        if any(cells := _cells(line, separator))
    ]
    if not readings:
        raise NoRows(file)

    def known_names(reading: _Reading) -> int:
        count = sum(bool(candidates(role, reading.cells, columns)) for role in ("image", "caption"))
        return count if count and reading.image is None else 0

    best = max(readings, key=lambda reading: (known_names(reading), -reading.number, len(reading.cells)))
    if known_names(best):
        return _named(file, best)
    if not (rows := [reading for reading in readings if reading.image is not None]):
        return _named(file, max(readings, key=lambda reading: len(reading.cells)))
    # A URL may hold commas and semicolons, so a separator that leaves it ending in .jpg is likelier.
    first = min(rows, key=lambda row: (row.number, not _EXTENSION.search(row.cells[row.image or 0])))
    for above in reversed(readings):
        if above.number < first.number and above.separator == first.separator and above.width >= first.width:
            return _named(file, above)  # too wide for a title: a header of unusual names
    return _unnamed(file, first, columns)


def _named(file: str, header: _Reading) -> TableHeader:
    names = [name or f"column_{place}" for place, name in enumerate(header.cells[: header.width], 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InvalidInput(f"{file} has two columns named {name[:60]!r}. Rename one.", "source")
    return TableHeader(
        header.separator, names, header.number + 1, '"' in header.line, f"{header.separator} " in header.line
    )


def _unnamed(file: str, row: _Reading, columns: Columns) -> TableHeader:
    """A list of URLs, or URLs and captions in either order, as in Conceptual Captions."""
    width, image = min(len(row.cells), max(row.width, 2)), row.image or 0
    names = ["caption" if width == 2 else f"column_{place}" for place in range(1, width + 1)]
    names[image] = "url"
    if width > 2 and columns.caption is None:
        raise refusal(f"{file} has no header, so any of its columns could be the caption.", names, "caption")
    return TableHeader(row.separator, names, row.number, f'"{row.cells[image]}"' in row.line, spaced=False)


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]

"""Reads a table of rated or labelled images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairsieve.errors import InvalidInput
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import EXTRA, Columns
from pairsieve.sources import open_source

_RATING_COLUMNS = ("score", "mos", "rating")


@dataclass(frozen=True)
class Rated:
    image: Path
    rating: float


def read_ratings(file: Path) -> tuple[list[Rated], int]:
    """The rows that have an image file and a number, and how many rows there are in all."""
    labelled, rows = read_labels(file, _RATING_COLUMNS)
    rated = [Rated(image, _number(cell)) for image, cell in labelled]
    return [item for item in rated if math.isfinite(item.rating)], rows


def read_labels(file: Path, names: Sequence[str]) -> tuple[list[tuple[Path, Any]], int]:
    """Each image file that is there, with its cell in the one column that has one of `names`; and the count of rows."""
    source = open_source(str(file), Columns(), Access(), Limits())
    found = [name for name in source.extra_columns if name.lower() in names]
    if len(found) != 1 or not source.has_images:
        raise InvalidInput(
            f"{file} needs a column of image files and exactly one named {' or '.join(names)}. "
            f"Its other columns: {', '.join(source.extra_columns) or 'none'}.",
            "ratings",
        )
    rows = [row for table in source.tables() for row in table.to_pylist()]
    located = [(_locate(row["uri"], file), row.get(EXTRA + found[0])) for row in rows]
    return [(image, cell) for image, cell in located if image], len(rows)


def _locate(uri: str | None, ratings: Path) -> Path | None:
    """Beside the ratings, else in images/ there."""
    if uri is None:
        return None
    image, folder = Path(uri), ratings.absolute().parent
    below = image.relative_to(folder) if image.is_relative_to(folder) else image.name
    return next((path for path in (image, folder / "images" / below) if path.is_file()), None)


def _number(cell: str | float | None) -> float:
    try:
        return math.nan if cell is None else float(cell)
    except (TypeError, ValueError):
        return math.nan

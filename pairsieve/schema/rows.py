"""A row of any source, as the rest of pairsieve sees it."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from pairsieve.guards.access import WEB
from pairsieve.recipe.options import Strict

# The input's other columns ride along under this prefix, with their own types.
EXTRA = "in:"
# A table with semicolons may write a half as 0,5 and a thousand as 1.000. Typing such a column in one batch hides
# what the others need to know, so its cells ride along under this prefix too, as text.
AS_WRITTEN = "written:"

Ref = tuple[str, int | None, int | None]  # where an image is: a URI, and the offset and length inside it

ROW_SCHEMA = pa.schema(
    [
        ("key", pa.string()),  # null where the input has none
        ("raw_caption", pa.string()),
        ("uri", pa.string()),  # an absolute path or a URL; null where the row has no image
        ("offset", pa.int64()),  # with `length`, the image's place inside `uri`; null for the whole file
        ("length", pa.int64()),
        ("problem_stage", pa.string()),  # "read" or "load", for a row already known to be bad
        ("problem", pa.string()),  # its reason code
        ("problem_detail", pa.string()),
    ]
)


class Columns(Strict):
    """Which input columns to read, where their names are not the usual ones."""

    image: str | None = Field(None, description="The column of URLs, paths, base64 or bytes.")
    caption: str | None = Field(None, description="The column of captions.")
    key: str | None = Field(None, description="The column of keys.")


def first_rows(tables: Iterable[pa.Table], limit: int | None) -> Iterator[pa.Table]:
    left = limit or 2**62
    for table in tables:
        yield table.slice(0, left)
        left -= len(table)
        if left <= 0:
            return


def named(table: pa.Table, source: str) -> pa.Table:
    """With `image`: a URL whole, and a file from the source's folder on, so that verdicts do not tell where that is."""
    if "image" in table.column_names:
        return table
    uris = pc.if_else(table["offset"].is_valid(), None, table["uri"])
    folder = "" if source.startswith(WEB) else source.rstrip("/").rpartition("/")[0] + "/"
    inside = pc.utf8_slice_codeunits(uris, len(folder))
    return table.append_column("image", pc.if_else(pc.starts_with(uris, folder), inside, uris))

"""Reading a source to the end, as a job does."""

from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import Columns
from pairsieve.sources import open_source, tables_at
from pairsieve.sources.extras import combine
from pairsieve.sources.fetch import read_images

JPEG = b"\xff\xd8\xff\xe0" + bytes(range(256))
PAIRS = [
    ("007", JPEG + b"a", 'The "old" pier, at night;\nfrom the beach'),
    ("008", JPEG * 30, "NA"),
    ("a.b", JPEG + b"c", "2024"),
    ("café", JPEG + b"d", '"Un café\tau lait 🙂'),
]


def opened(source, access=None, limits=None, **columns):
    return open_source(str(source), Columns(**columns), access or Access(), limits or Limits())


def rows(source, **options):
    return combine(list(opened(source, **options).tables())).to_pylist()


def rows_by_address(source):
    """As tasks read them, which have not listed the source."""
    return combine(list(tables_at(opened(source).addresses(), Columns(), Access(), Limits()))).to_pylist()


def pick(source, *names, **options):
    return [tuple(row.get(name) for name in names) for row in rows(source, **options)]


def pairs(source, **options):
    return [(row["key"], _image(row), row["raw_caption"]) for row in rows(source, **options)]


def _image(row):
    if row["problem"] or row["uri"] is None:
        return row["problem"] or row["data"]
    return next(read_images([(row["uri"], row["offset"], row["length"])], 1 << 20))

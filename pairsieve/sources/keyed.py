"""A table of keys and other columns, in any format of a manifest, read whole."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from pairsieve.errors import BadRow, InvalidInput, PairsieveError, TooLarge
from pairsieve.guards.access import Access
from pairsieve.guards.limits import MB, Limits
from pairsieve.schema.rows import AS_WRITTEN, Columns
from pairsieve.sources.extras import combine, to_array
from pairsieve.sources.files import File, extension, read_head, reporting_damage
from pairsieve.sources.header import find_header
from pairsieve.sources.listing import find_files
from pairsieve.sources.manifest import EXTENSIONS, Manifest
from pairsieve.sources.names import candidates

Keyed: TypeAlias = str | Path | pa.Table
_MOST_BYTES = 2000 * MB  # what one Arrow array of text holds
_KEYS = ("key", "uid", "id")


def key_column(names: list[str], key: str | None) -> str | None:
    """`key` is the name that a job's source has for it, where that is not a usual one."""
    found = (candidates("key", names, Columns(key=name)) for name in filter(None, (key, *_KEYS)))
    return next((some[0] for some in found if some), None)


def read_keyed(source: str, key: str | None, access: Access, limits: Limits) -> pa.Table:
    """A file, or the tables that a folder or pattern holds. A row that cannot be read refuses the whole."""
    tables, size = [], 0
    try:
        files, named = find_files(source, access)
        for file in files if named else [file for file in files if extension(file.name) in (*EXTENSIONS, "arrow")]:
            with reporting_damage(file.name):
                for table in _tables(file, key, access, limits):
                    tables.append(table)
                    if (size := size + table.nbytes) > _MOST_BYTES:
                        raise TooLarge(f"The table takes over {_MOST_BYTES:,} bytes. Join fewer columns at a time.")
    except BadRow as error:
        raise InvalidInput(error.detail, "join") from error
    except PairsieveError as error:
        error.field = "join"
        raise
    return combine(tables)


def pack_keyed(join: Keyed, file: IO[bytes]) -> str:
    """Write what is sent to a service, and return its name. One file goes as it is: only the job knows its key."""
    if isinstance(join, str | Path):
        if (path := Path(join).expanduser()).is_file():
            with path.open("rb") as original:
                shutil.copyfileobj(original, file)
            return path.name
        join = read_keyed(str(join), None, Access(), Limits())
    pq.write_table(pa.table(join), file)
    return "join.parquet"


def _tables(file: File, key: str | None, access: Access, limits: Limits) -> Iterator[pa.Table]:
    sample = read_head(file, limits, 1 << 18)
    if sample.startswith(b"PK\x03\x04"):
        raise InvalidInput(f"{file.name} is a spreadsheet or a zip. Save the table as CSV (UTF-8) or Parquet.")
    for rows in Manifest(file, _to_find_header(file, sample, key), access, limits)._batches():
        if rows.problems:
            raise next(iter(rows.problems.values()))
        columns = {
            name: rows.to_array(values) if isinstance(values, list) else values for name, values in rows.columns.items()
        }
        if (name := key_column(list(columns), key)) and rows.to_array is not to_array:
            columns[name] = pa.array(rows.columns[name], pa.string())  # a CSV's keys stay as they were written
        yield pa.table(columns | {AS_WRITTEN + name: cells for name, cells in rows.as_written.items()})


def _to_find_header(file: File, sample: bytes, key: str | None) -> Columns:
    """A CSV's header is known by the name of its captions. This table has only keys to be known by."""
    for name in filter(None, (key, *_KEYS)):
        with suppress(InvalidInput):
            if candidates(
                "caption", find_header(file.name, sample, Columns(caption=name)).names, Columns(caption=name)
            ):
                return Columns(caption=name)
    return Columns()

"""Any local source as one file for upload: a zip of Parquet tables of its rows, with the images inside."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pairsieve.errors import BadRow, Forbidden, InvalidInput
from pairsieve.guards.access import WEB, WEB_PATTERN, Access
from pairsieve.guards.limits import MB, Limits
from pairsieve.schema.rows import AS_WRITTEN, EXTRA, ROW_SCHEMA, Columns, first_rows, named
from pairsieve.sources import open_source
from pairsieve.sources.drawing import drawn
from pairsieve.sources.fetch import read_images
from pairsieve.sources.picker import Picker
from pairsieve.sources.tables import MAX_ROWS, taken
from pairsieve.storage.folder import Folder

SUFFIX = ".pairsieve"
_SCHEMA = ROW_SCHEMA.append(pa.field("data", pa.large_binary())).append(pa.field("image", pa.string()))
_PART_BYTES = 32 * MB
_MOST_PART_BYTES = 1000 * MB
_DAMAGE = (zipfile.BadZipFile, pa.ArrowException, KeyError, ValueError)


def pack(uri: str, columns: Columns, file: IO[bytes], limit: int | None = None, picker: Picker | None = None) -> None:
    """Bad rows stay rows and URLs stay URLs, so the service gives the verdicts that a local run would."""
    source, uri = open_source(uri, columns, Access(), Limits()), Access().check(uri)
    tables = first_rows(source.tables(picker), limit)
    write_packed(tables, uri, file, source.has_images, source.has_captions, picker=picker)


def write_packed(
    tables: Iterable[pa.Table],
    uri: str,
    file: IO[bytes],
    has_images: bool,
    has_captions: bool,
    in_place: bool = False,
    picker: Picker | None = None,
) -> None:
    """Images are named from the folder of `uri` on. With `in_place`, those that are files are not copied in.

    With the `picker` that `tables` were read by, only its sample is written, and how many rows it was drawn from.
    """
    with zipfile.ZipFile(file, "w") as archive:
        parts = (named(table, uri) for table in (drawn(tables, picker) if picker else tables))
        if not in_place:
            parts = (part for table in parts for part in _with_images(table))
        for number, table in enumerate(parts):
            with archive.open(zipfile.ZipInfo(f"{number:08d}.parquet"), "w", force_zip64=True) as member:
                pq.write_table(table, member, compression="none", use_dictionary=False, write_statistics=False)
        archive.comment = f"{has_images:d}{has_captions:d}{picker.seen if picker else ''}".encode()


def _with_images(table: pa.Table) -> Iterator[pa.Table]:
    rows = table.select(_SCHEMA.names).to_pylist()
    local = [row["uri"] and not row["problem"] and not row["data"] and not row["uri"].startswith(WEB) for row in rows]
    wanted = ((row["uri"], row["offset"], row["length"]) for row, here in zip(rows, local, strict=True) if here)
    files, part, size = read_images(wanted, Limits().image_bytes), [], 0
    for index, row in enumerate(rows):
        file = next(files) if local[index] else row["data"]
        if isinstance(file, BadRow):
            part.append(row | {"problem_stage": "load", "problem": file.reason, "problem_detail": file.detail})
        else:
            part.append(row | {"data": file})
            size += len(file or b"")
        if size > _PART_BYTES or index == len(rows) - 1:
            extras = table.drop_columns(_SCHEMA.names).slice(index + 1 - len(part), len(part))
            ours = pa.Table.from_pylist(part, _SCHEMA)
            yield pa.table([*ours.columns, *extras.columns], names=[*ours.column_names, *extras.column_names])
            part, size = [], 0


class Packed:
    """Reads what `pack` wrote, as a `Source` would.

    A file from a client may name no path. Only for a run's own file, `access` says which paths it may name.
    """

    def __init__(self, folder: Folder, name: str, access: Access | None = None) -> None:
        self._folder, self._name, self._access = folder, name, access
        self.estimate = None
        first = next(self.tables(), _SCHEMA.empty_table())
        self.extra_columns = [name.removeprefix(EXTRA) for name in first.column_names if name.startswith(EXTRA)]
        with folder.open(name) as file, zipfile.ZipFile(file) as archive:
            self.has_images, self.has_captions = archive.comment[:1] == b"1", archive.comment[1:2] == b"1"
            self.drawn_from = int(rows) if (rows := archive.comment[2:17]).isdigit() else None

    def count(self, enough: int) -> tuple[int, bool]:
        """As `Source.count`. It counts nothing where there are too few tables to pass `enough`."""
        rows = 0
        with suppress(*_DAMAGE), self._folder.open(self._name) as file, zipfile.ZipFile(file) as archive:
            if len(members := archive.infolist()) * MAX_ROWS > enough:
                for member in members:
                    rows += _opened_part(archive, member).metadata.num_rows
                return rows, True
        return rows, False

    def tables(self, picker: Picker | None = None) -> Iterator[pa.Table]:
        try:
            with self._folder.open(self._name) as file, zipfile.ZipFile(file) as archive:
                for member in archive.infolist():
                    table = _read_part(archive, member)
                    table = taken(table, picker.pick(len(table))) if picker else table
                    yield _without_paths(table) if self._access is None else _with_allowed_paths(table, self._access)
        except _DAMAGE as error:
            raise InvalidInput(f"{self._name} is damaged, or was not packed by pairsieve's client.", "file") from error


def _opened_part(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> pq.ParquetFile:
    if member.compress_type != zipfile.ZIP_STORED or member.file_size > _MOST_PART_BYTES:
        raise ValueError
    return pq.ParquetFile(io.BytesIO(archive.read(member)))


def _read_part(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> pa.Table:
    parquet = _opened_part(archive, member)
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    if sum(group.total_byte_size for group in groups) > _MOST_PART_BYTES or parquet.metadata.num_rows > 1_000_000:
        raise ValueError
    table = parquet.read()
    columns = {field.name: table[field.name].cast(field.type) for field in _SCHEMA}
    no_place = pa.nulls(len(table), pa.int64())
    columns |= {"offset": no_place, "length": no_place}
    columns |= {name: table[name].cast(pa.string()) for name in table.column_names if name.startswith(AS_WRITTEN)}
    return pa.table(columns | {name: table[name] for name in table.column_names if name.startswith(EXTRA)})


def _without_paths(table: pa.Table) -> pa.Table:
    is_web = pc.match_substring_regex(table["uri"], WEB_PATTERN)
    return table.set_column(_SCHEMA.get_field_index("uri"), "uri", pc.if_else(is_web, table["uri"], None))


def _with_allowed_paths(table: pa.Table, access: Access) -> pa.Table:
    names = ["uri", "problem_stage", "problem", "problem_detail"]
    rows = table.select(names).to_pylist()
    for row, is_inside in zip(rows, table["data"].is_valid().to_pylist(), strict=True):
        try:
            row["uri"] = access.check(row["uri"]) if row["uri"] and not is_inside else None
        except Forbidden as error:
            row |= {"uri": None, "problem_stage": "load", "problem": "path_not_allowed", "problem_detail": str(error)}
    for name in names:
        table = table.set_column(_SCHEMA.get_field_index(name), name, pa.array([r[name] for r in rows], pa.string()))
    return table

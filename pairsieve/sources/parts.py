"""Choosing a reader for each file of a source."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import pyarrow as pa

from pairsieve.errors import InvalidInput
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import Columns
from pairsieve.sources.arrow import ARROW, saved_tables
from pairsieve.sources.files import File, damaged, extension, read_head
from pairsieve.sources.folder import LooseFiles
from pairsieve.sources.img2dataset import DownloadLog
from pairsieve.sources.listing import listed_file
from pairsieve.sources.manifest import EXTENSIONS, Manifest
from pairsieve.sources.names import IMAGE_EXTENSIONS
from pairsieve.sources.picker import Picker
from pairsieve.sources.tables import Preview
from pairsieve.sources.tar import Tar
from pairsieve.sources.tar_index import is_tar
from pairsieve.sources.zip import Zip

_TARS = ("tar", "tgz")
_CONVERT_FIRST = {
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\xfd7zXZ": "xz",
    b"BZh9": "bzip2",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!": "RAR",
}


class Reader(Protocol):
    def head(self) -> Preview: ...
    def tables(self, picker: Picker | None = None) -> Iterator[pa.Table]: ...


class Address(NamedTuple):
    """All that another process needs to read a part."""

    place: str
    name: str
    size: int
    is_log: bool  # img2dataset's


@dataclass(frozen=True)
class Part:
    """One container of a source. Its reader is made on demand, since that may take a request."""

    name: str
    size: int
    reader: Callable[[], Reader]
    fewest_rows: Callable[[], int] = lambda: 0  # as far as can be told without reading it
    address: Address | None = None  # a folder has none


def part_at(address: Address, columns: Columns, access: Access, limits: Limits) -> Part:
    file = listed_file(address.place, address.name, address.size, access)
    return (_log if address.is_log else _container)(file, columns, access, limits)


def _container(file: File, *settings: *tuple[Columns, Access, Limits]) -> Part:
    reader, rows = partial(_reader, file, *settings), partial(_rows_in_footer, file, *settings)
    return Part(file.name, file.size, reader, rows, _address(file, is_log=False))


def _log(file: File, *settings: *tuple[Columns, Access, Limits]) -> Part:
    return Part(file.name, 0, lambda: DownloadLog(Manifest(file, *settings)), address=_address(file, is_log=True))


def _address(file: File, is_log: bool) -> Address | None:
    place = file.url or file.uri
    return Address(place, file.name, file.size, is_log) if place else None


def choose_parts(source: str, files: list[File], named: bool, *settings: *tuple[Columns, Access, Limits]) -> list[Part]:
    def container(file: File) -> Part:
        return _container(file, *settings)

    def log(file: File) -> Part:
        return _log(file, *settings)

    def having(*suffixes: str) -> list[File]:
        return [file for file, suffix in zip(files, extensions, strict=True) if suffix in suffixes]

    extensions = [extension(file.name) for file in files]
    tars, images = having(*_TARS), having(*IMAGE_EXTENSIONS)
    if named and not images:
        return list(map(container, files))
    if tars and images:
        cause = f"{source} holds both tars ({tars[0].name}) and loose images ({images[0].name})."
        raise InvalidInput(f"{cause} Name the tars with a pattern such as '*.tar', or move them away.", "source")

    shards = {file.name.removesuffix(".gz").rpartition(".")[0] for file in tars}
    shards |= {file.name.removesuffix("_stats.json") for file in having("json")}
    logs = {file.name: file for file in having("parquet") if file.name.removesuffix(".parquet") in shards}
    if tars:
        parts = []
        for tar in tars:
            beside = logs.pop(tar.name.removesuffix(".gz").rpartition(".")[0] + ".parquet", None)
            parts += [container(tar), log(beside)] if beside else [container(tar)]
        return parts + list(map(log, logs.values()))
    if not images:
        if logs and DownloadLog(Manifest(next(iter(logs.values())), *settings)).is_genuine:
            return list(map(log, logs.values()))
        containers = having("zip") or having("parquet") or saved_tables(files, settings[2])
        if containers := containers or having(*EXTENSIONS) or having("arrow"):
            return list(map(container, containers))
        if not having("") and (lists := having("json", "txt")) and _is_manifest(lists[0], *settings):
            return list(map(container, lists))
    root = os.path.commonprefix([file.name for file in files])  # noqa: RUF071
    root = root[: root.rfind("/") + 1]
    loose = [file for file in files if file.name not in logs]
    folder = LooseFiles(source, loose, root, *settings)
    return [Part(root, sum(file.size for file in loose), lambda: folder, folder.fewest_rows), *map(log, logs.values())]


def _rows_in_footer(file: File, columns: Columns, access: Access, limits: Limits) -> int:
    is_parquet = extension(file.name) == "parquet" and read_head(file, limits, 4) == b"PAR1"
    return Manifest(file, columns, access, limits).outline[1] or 0 if is_parquet else 0


def _is_manifest(file: File, columns: Columns, access: Access, limits: Limits) -> bool:
    try:
        return Manifest(file, columns, access, limits).head().has_images
    except InvalidInput:
        return False


def _reader(file: File, columns: Columns, access: Access, limits: Limits) -> Reader:
    """The first bytes decide, so that an upload needs no particular name."""
    head, suffix = read_head(file, limits, 512), extension(file.name)
    if suffix in ("xlsx", "xls", "ods"):
        raise InvalidInput(f"{file.name} is a spreadsheet. Save it as CSV (UTF-8).", "source")
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Zip(file, columns, access, limits)
    if is_tar(head) or head == bytes(512):
        return Tar(file, columns, access, limits)
    if packer := next((name for magic, name in _CONVERT_FIRST.items() if head.startswith(magic)), None):
        raise InvalidInput(f"{file.name} is packed with {packer}. Unpack it, or use gzip or zip.", "source")
    if head.startswith(b"ARROW1"):
        raise InvalidInput(f"{file.name} is a Feather file. Save it as Parquet.", "source")
    if suffix in (*_TARS, "zip", "parquet", "arrow") and not head.startswith((b"PAR1", ARROW, b"{", b"[")):
        raise damaged(file.name, f"it does not start like a {suffix} file")
    return Manifest(file, columns, access, limits)

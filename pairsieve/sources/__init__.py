"""Any source of pairs, as a stream of Arrow tables."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pyarrow as pa

from pairsieve.errors import BadRow, Forbidden, InvalidInput, PairsieveError
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import Columns
from pairsieve.sources.files import File, NoRows, reporting_damage
from pairsieve.sources.listing import find_files
from pairsieve.sources.parts import Address, Part, choose_parts, part_at
from pairsieve.sources.picker import Picker
from pairsieve.sources.tables import Preview

__all__ = ["Source", "open_source", "tables_at"]
_FOOTERS_AT_ONCE = 16


@dataclass(frozen=True)
class Source:
    has_images: bool
    has_captions: bool
    extra_columns: list[str]
    estimate: int | None
    _files: list[File]
    _parts: list[Part]

    def files(self) -> list[str]:
        """The manifests and archives that are read, or the folder of loose images."""
        return [part.name for part in self._parts]

    def addresses(self) -> list[Address]:
        """For `tables_at`, in the order of the rows. There are none unless every part can be read alone."""
        found = [part.address for part in self._parts if part.address]
        return found if len(found) == len(self._parts) else []

    def count(self, enough: int) -> tuple[int, bool]:
        """The rows that footers and listings show, read until they pass `enough`, and whether there are no others."""
        parts, rows = self._parts, 0
        counts: list[int] = []
        with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as threads, suppress(PairsieveError):  # the job reports a bad file
            while len(counts) < len(parts) and rows <= enough:
                counts += (more := list(threads.map(_fewest_rows, parts[len(counts) : len(counts) + _FOOTERS_AT_ONCE])))
                rows += sum(more)
        # A folder has no address, and may have more rows than images.
        return rows, len(counts) == len(parts) and all(counts) and all(part.address for part in parts)

    def fingerprint(self) -> str:
        """Changes with any listed file's name, size, modification time or ETag."""
        digest = hashlib.sha256()
        for file in self._files:
            digest.update(f"{file.name}\0{file.size}\0{file.version}\0".encode())
        return digest.hexdigest()

    def tables(self, picker: Picker | None = None) -> Iterator[pa.Table]:
        """Every row once, always in the same order: `ROW_SCHEMA`, `data`, then the input's other columns.

        With `picker`, only the rows that it picks.
        """
        if picker:
            picker.expect(sum(map(_fewest_rows, self._parts)))
        for part in self._parts:
            yield from _tables(part, picker)
            if picker and picker.is_past_limit:
                return


def open_source(source: str, columns: Columns, access: Access, limits: Limits) -> Source:
    """Find the files and read the start of the first, refusing a source that cannot work."""
    files, named = find_files(source, access)
    with _reading(files[0].name):
        parts = choose_parts(source, files, named, columns, access, limits)
    part, head = _first_head(parts)
    estimate = head.estimate
    if estimate is not None and len(parts) > 1:
        estimate = estimate * sum(part.size for part in parts) // part.size if part.size else None
    return Source(head.has_images, head.has_captions, head.extra_columns, estimate, files, parts)


def tables_at(addresses: Iterable[Address], columns: Columns, access: Access, limits: Limits) -> Iterator[pa.Table]:
    """The very tables that `Source.tables` gives for these parts."""
    for address in addresses:
        yield from _tables(part_at(address, columns, access, limits))


def _tables(part: Part, picker: Picker | None = None) -> Iterator[pa.Table]:
    with _reading(part.name), suppress(NoRows):
        yield from part.reader().tables(picker)


def _fewest_rows(part: Part) -> int:
    with _reading(part.name), suppress(NoRows):
        return part.fewest_rows()
    return 0


def _first_head(parts: list[Part]) -> tuple[Part, Preview]:
    for part in parts:
        with _reading(part.name), suppress(*([] if part is parts[-1] else [NoRows])):
            return part, part.reader().head()
    raise NoRows("The source")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with reporting_damage(name):
            yield
    except BadRow as error:  # a whole container is a broken or forbidden link
        raise (Forbidden if error.reason == "path_not_allowed" else InvalidInput)(error.detail, "source") from error

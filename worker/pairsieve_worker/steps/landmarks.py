"""Tells a file that is missing or broken from a source that is away, not mounted, or replaced.

`plan` notes landmarks with each chunk: the archives that hold its images, and a few files in each of their folders.
What is measured counts only if they are still there afterwards.
"""

import os
from collections import defaultdict
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from pairsieve.errors import Conflict
from pairsieve.guards.access import WEB_PATTERN
from pairsieve.guards.logs import redact
from pairsieve.sources.files import away
from pairsieve.sources.stores import file_system

_MOST_FOLDERS = 64  # of one chunk
_WITNESSES = 4  # of one folder


class Landmarks(BaseModel):
    archives: dict[str, str | None] = {}  # with each one's `_stamp`
    witnesses: dict[str, list[str]] = {}  # by folder

    def check_archives(self) -> None:
        for uri, stamp in self.archives.items():
            if (now := _stamp(uri)) is None:
                raise away(uri)
            if stamp not in (None, now):
                raise Conflict(
                    f"{redact(uri)} has changed since it was read. Put it back and resume, or curate it afresh."
                )

    def confirm_missing(self, uri: str) -> bool:
        """For a loose file that could not be read: False if nothing shows that its folder is there."""
        folder = folder_of(uri)
        witnesses = self.witnesses.get(folder, [])
        if witnesses and not any(map(_stamp, witnesses)):
            raise away(folder)
        if _stamp(uri):
            raise away(uri)
        return bool(witnesses) or (_is_local(uri) and _has_files(folder))


class Surveyor:
    """Finds the landmarks of a source's chunks, one after another."""

    def __init__(self, known: Landmarks | None = None) -> None:
        self._last = known or Landmarks()
        self.stamps = dict(self._last.archives)

    def stamp(self, rows: pa.Table) -> dict[str, str | None]:
        """The rows' archives, each as it was when it was first seen."""
        stamps = {uri: self.stamps.get(uri) or _stamp(uri) for uri in _stored(rows, True).unique().to_pylist()}
        self.stamps |= stamps
        return stamps

    def survey(self, rows: pa.Table) -> Landmarks:
        folders, last = defaultdict(list), self._last
        for uri in _stored(rows, False).to_pylist():
            folders[folder_of(uri)].append(uri)
        chosen = sorted(folders)[:: -(-len(folders) // _MOST_FOLDERS) or 1]
        witnesses = {folder: last.witnesses.get(folder) or _witnesses(folders[folder]) for folder in chosen}
        self._last = Landmarks(
            archives=self.stamp(rows),
            witnesses={folder: uris for folder, uris in witnesses.items() if uris},
        )
        return self._last

    def after(self, tables: list[pa.Table]) -> Landmarks:
        """What to hand to the surveyor who goes on from these last rows."""
        places = [table.select(["uri", "offset"]) for table in tables]
        return self.survey(pa.concat_tables(places)) if places else self._last


def _stored(rows: pa.Table, in_archives: bool) -> pa.ChunkedArray:
    uris = rows["uri"].filter(pc.equal(rows["offset"].is_valid(), in_archives))
    return uris.filter(pc.invert(pc.match_substring_regex(uris, WEB_PATTERN)))


def _is_local(uri: str) -> bool:
    return uri.startswith("/")


def folder_of(uri: str) -> str:
    """A bucket is there or away as a whole, and each look into one is a request."""
    return uri.rpartition("/")[0] if _is_local(uri) else "/".join(uri.split("/")[:3])


def _witnesses(uris: list[str]) -> list[str]:
    """More than one, since users delete files."""
    return list(filter(_stamp, uris[:: -(-len(uris) // _WITNESSES)]))


def _has_files(folder: str) -> bool:
    """The folder that a mount belongs in is empty without it, but for a hidden marker."""
    with suppress(OSError), os.scandir(folder) as entries:
        return any(not entry.name.startswith(".") for entry in entries)
    return False


def _stamp(uri: str) -> str | None:
    """Changes when the file does. None if it cannot be read."""
    if _is_local(uri):
        if not (os.path.isfile(uri) and os.access(uri, os.R_OK)):  # noqa: PTH113  (Path raises for a name too long)
            return None
        status = os.stat(uri)  # noqa: PTH116
        return f"{status.st_size} {status.st_mtime_ns}"
    try:
        info = file_system(uri).info(uri)
    except (FileNotFoundError, PermissionError):
        return None
    return (
        f"{info['size']} {info.get('ETag') or info.get('etag') or info.get('blob_id')}"
        if info["type"] == "file"
        else None
    )

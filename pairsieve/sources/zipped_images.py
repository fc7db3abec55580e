"""The images of a Hugging Face dataset that was loaded from a zip, whose cells say zip://MEMBER::ARCHIVE."""

import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from pairsieve.errors import BadRow, Forbidden
from pairsieve.guards.access import Access
from pairsieve.sources.fetch import too_large
from pairsieve.sources.tables import Row

_MEMBER = re.compile(r"zip://([^:]+)::((?:/|[A-Za-z]:\\)[^:]+)")  # only of an archive on this machine


class ZippedImages:
    """Keeps the last archive open, since its images come one after another."""

    def __init__(self, access: Access, max_bytes: int, otherwise: Callable[[Any], Row]) -> None:
        self._access, self._max_bytes, self._otherwise = access, max_bytes, otherwise
        self._archive: zipfile.ZipFile | None = None

    def locate(self, cell: Any) -> Row:
        path = cell.get("path") if isinstance(cell, dict) and not cell.get("bytes") else None
        if not (isinstance(path, str) and (found := _MEMBER.fullmatch(path))):
            return self._otherwise(cell)
        try:
            return Row(data=self._read(self._access.check(found[2]), found[1]))
        except Forbidden as error:
            problem = BadRow("path_not_allowed", str(error))
        except (KeyError, FileNotFoundError):
            problem = BadRow("not_found", f"{path[:300]}: no such file.")
        except (zipfile.BadZipFile, zlib.error, PermissionError) as error:
            problem = BadRow("unreadable", f"{path[:300]}: {error}.")
        except BadRow as error:
            problem = error
        return Row().fail("load", problem)

    def _read(self, archive: str, member: str) -> bytes:
        if not self._archive or self._archive.filename != archive:
            self.close()
            self._archive = zipfile.ZipFile(archive)
        if (size := self._archive.getinfo(member).file_size) > self._max_bytes:
            raise too_large(size, self._max_bytes)
        return self._archive.read(member)

    def close(self) -> None:
        if self._archive:
            self._archive.close()
            self._archive = None

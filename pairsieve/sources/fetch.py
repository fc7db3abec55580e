"""Reading the image that a row refers to, from a disk or an object store."""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from io import FileIO
from typing import Any

from pairsieve.errors import BadRow
from pairsieve.schema.rows import Ref
from pairsieve.sources.files import NoAccess
from pairsieve.sources.ranges import RUN_BYTES, Span, is_stored, runs
from pairsieve.sources.stores import HUB, file_system

_READS_AT_ONCE = 16
_BYTES_AHEAD = 4 * RUN_BYTES
_NO_WAITING = getattr(os, "O_NONBLOCK", 0)  # opening a named pipe would wait for ever; Windows has none
_MISSING = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
_UNREADABLE = (errno.EACCES, errno.EPERM, errno.ELOOP, errno.EISDIR, errno.ENXIO, errno.ENODEV)


def read_images(refs: Iterable[Ref], max_bytes: int) -> Iterator[bytes | BadRow]:
    """One answer for each (uri, offset, length), in order. A fault of the machine or the store is raised."""
    with ExitStack() as stack:
        disk, pool = _Disk(), stack.enter_context(ThreadPoolExecutor(_READS_AT_ONCE))
        stack.callback(disk.close)
        waiting: deque[tuple[int, Future[list[bytes | BadRow]]]] = deque()
        for run in runs(refs, max_bytes):
            stored = is_stored(run.uri)
            if stored:
                waiting.append((run.end - run.start, pool.submit(_read_stored, file_system(run.uri), run, max_bytes)))
            while waiting and (
                not stored or len(waiting) > _READS_AT_ONCE or sum(n for n, _ in waiting) > _BYTES_AHEAD
            ):
                yield from waiting.popleft()[1].result()
            if not stored:
                yield disk.read(*run.refs[0], max_bytes)
        while waiting:
            yield from waiting.popleft()[1].result()


def too_large(size: int, max_bytes: int) -> BadRow:
    return BadRow("file_too_large", f"The file has {size:,} bytes; the limit is {max_bytes:,}.")


class _Disk:
    """Keeps the last file open, since a shard's images come one after another."""

    def __init__(self) -> None:
        self._file: FileIO | None = None

    def read(self, path: str, offset: int | None, length: int | None, max_bytes: int) -> bytes | BadRow:
        try:
            if not self._file or path != self._file.name:
                self.close()
                self._file = FileIO(path, opener=lambda name, flags: os.open(name, flags | _NO_WAITING))
            status = os.fstat(self._file.fileno())
        except OSError as error:
            if error.errno not in _MISSING + _UNREADABLE:
                raise
            return BadRow("not_found" if error.errno in _MISSING else "unreadable", f"{path[:300]}: {error.strerror}.")
        if not stat.S_ISREG(status.st_mode):
            return BadRow("unreadable", f"{path} is not a regular file.")
        size = status.st_size if length is None else length
        if size > max_bytes:
            return too_large(size, max_bytes)
        self._file.seek(offset or 0)
        return _whole(self._file.read(size), size, path)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


def _read_stored(store: Any, run: Span, max_bytes: int) -> list[bytes | BadRow]:
    uri, is_whole, first_length = run.uri, run.refs[0][2] is None, run.refs[0][2] or 0
    try:
        if is_whole:
            return [_read_object(store, uri, max_bytes)]
        if first_length > max_bytes:  # such an image is a run of its own
            return [too_large(first_length, max_bytes)]
        data = store.cat_file(uri, start=run.start, end=run.end) if run.end > run.start else b""
    except FileNotFoundError:
        return [BadRow("not_found", f"{uri[:300]}: no such object.") for _ in run.refs]
    except (PermissionError, NoAccess) as error:
        if not is_whole:  # the shard was readable when it was indexed, so the credentials are at fault
            raise
        return [BadRow("unreadable", str(error) if isinstance(error, NoAccess) else f"{uri[:300]}: access denied.")]
    places = (((offset or 0) - run.start, length or 0) for _, offset, length in run.refs)
    return [_whole(data[start : start + length], length, uri) for start, length in places]


def _read_object(store: Any, uri: str, max_bytes: int) -> bytes | BadRow:
    if uri.startswith(HUB):  # where a size costs a listing, and one from before may be stale
        data: bytes = store.cat_file(uri, start=0, end=max_bytes + 1)
        return data if len(data) <= max_bytes else BadRow("file_too_large", f"The file has over {max_bytes:,} bytes.")
    info = store.info(uri)
    if info["type"] != "file":
        return BadRow("unreadable", f"{uri} is not a file.")
    if (size := info["size"]) > max_bytes:
        return too_large(size, max_bytes)
    return _whole(store.cat_file(uri, start=0, end=size) if size else b"", size, uri)


def _whole(data: bytes, size: int, uri: str) -> bytes | BadRow:
    return data if len(data) == size else BadRow("unreadable", f"{uri} has become shorter since it was listed.")

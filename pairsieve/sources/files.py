"""A file on a disk, in a store or inside an archive, and the ways to read one."""

import gzip
import io
import re
import shutil
import socket
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from pairsieve.errors import BadRow, InvalidInput, PairsieveError, TooLarge, Unavailable
from pairsieve.guards.limits import Limits
from pairsieve.guards.logs import redact

GZIP = b"\x1f\x8b"
_CLUTTER = re.compile(r"(^|/)(\.(?!\.?/)|__MACOSX/|@eaDir/|lost\+found/)")


class NoRows(InvalidInput):
    """A fault in a source as a whole, but not in one of its many files."""

    def __init__(self, name: str, lacks: str = "rows") -> None:
        super().__init__(f"{name} holds no {lacks}.", "source")


class NoAccess(InvalidInput):
    """A store refuses this machine's credentials, or their absence."""


@dataclass(slots=True)
class File:
    name: str  # as the user knows it: links unresolved, no credentials
    size: int
    open: Callable[[], IO[bytes]]
    uri: str | None = None  # with `offset`, where a worker can read these bytes later, if anywhere
    offset: int | None = None
    version: str = ""  # a modification time or an ETag
    open_ranged: Callable[[], IO[bytes] | None] | None = None  # where `open` cannot seek but this may
    url: str | None = None  # of a file on the web, with its credentials


def extension(name: str) -> str:
    """In lower case, without the dot and any final `.gz`."""
    _, dot, suffix = name.rpartition("/")[2].lower().removesuffix(".gz").rpartition(".")
    return suffix if dot else ""


def is_clutter(name: str) -> bool:
    """Hidden files and folders, and what macOS and NAS boxes leave beside photos."""
    return _CLUTTER.search(name) is not None


class Stream(io.RawIOBase):
    """Anything with `read`, as a raw stream that stops the job past `limit` bytes."""

    def __init__(self, inner: Any, name: str, limit: int) -> None:
        self._inner, self._name, self._limit, self._count = inner, name, limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._inner.read(len(buffer))
        self._count += len(data)
        check_unpacked(self._name, self._count, self._limit)
        buffer[: len(data)] = data
        return len(data)


def check_unpacked(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"{name} unpacks to more than {limit:,} bytes. Split it, or raise PAIRSIEVE_LIMITS__UNPACKED_BYTES.",
            "source",
        )


@contextmanager
def unpacked(file: File, limits: Limits) -> Iterator[IO[bytes]]:
    """The file from its start, gunzipped if need be. It can seek only where its offsets are the file's own."""
    with file.open() as raw:
        if raw.seekable():
            packed = raw.read(2) == GZIP
            raw.seek(0)
            stream = raw
        else:
            stream = buffered = io.BufferedReader(Stream(raw, file.name, limits.unpacked_bytes), 1 << 16)
            packed = buffered.peek(2).startswith(GZIP)
        if packed:
            stream = io.BufferedReader(Stream(gzip.GzipFile(fileobj=stream), file.name, limits.unpacked_bytes), 1 << 16)
        yield stream


@contextmanager
def random_access(file: File, limits: Limits) -> Iterator[tuple[IO[bytes], str | None]]:
    """The unpacked file in a form that seeks, and the URI to which its offsets apply, if there is one."""
    with ExitStack() as stack:
        if file.open_ranged and (ranged := file.open_ranged()) and stack.enter_context(ranged).read(2) != GZIP:
            ranged.seek(0)
            yield ranged, None
        elif (stream := stack.enter_context(unpacked(file, limits))).seekable():
            yield stream, file.uri if file.offset is None else None
        else:
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy, None


def decoded(stream: IO[bytes]) -> IO[str]:
    """A byte that is not UTF-8 comes through as a surrogate, so that it costs its row and not the file."""
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")


def read_head(file: File, limits: Limits, size: int) -> bytes:
    with unpacked(file, limits) as stream:
        return stream.read(size)


def away(name: str) -> Unavailable:
    return Unavailable(
        f"{redact(name)} is away: the worker on {socket.gethostname()} could not read it. "
        "Bring it back, or mount it on every worker, and resume."
    )


def damaged(name: str, cause: object) -> InvalidInput:
    return InvalidInput(f"{name} is truncated or damaged ({cause}). Copy or download it again.", "source")


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
        raise damaged(name, error) from error
    except FileNotFoundError as error:  # it has been listed
        raise away(name) from error
    except PermissionError as error:
        raise InvalidInput(f"{name} cannot be read: {error.strerror or type(error).__name__}.", "source") from error


@contextmanager
def faults_of(field: str) -> Iterator[None]:
    """For a file that is not the source, and is refused whole for a bad row."""
    try:
        yield
    except BadRow as error:
        raise InvalidInput(error.detail, field) from error
    except PairsieveError as error:
        error.field = field
        raise

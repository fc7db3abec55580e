"""The files in a tar. Ordinary headers are read here, several times as fast as tarfile reads them."""

import io
import tarfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO

from pairsieve.sources.files import File, Stream, is_clutter
from pairsieve.sources.listing import refuse

_BLOCK = tarfile.BLOCKSIZE
_END = bytes(_BLOCK)
_EXTENDED = b"xXgLK"  # headers that describe the next one
_MAX_PADDING = _MAX_HEADER = 1 << 22


def is_tar(head: bytes) -> bool:
    return len(head) >= _BLOCK and (_size(head[:_BLOCK]) is not None or head[257:262] == b"ustar")


def tar_members(stream: IO[bytes], uri: str | None, hold: int) -> Iterator[File]:
    """Files of up to `hold` bytes are read in passing. Larger ones can be opened only if `stream` seeks."""
    seekable, position = stream.seekable(), 0
    while header := _next_header(stream, position):
        name, size, regular, start = header
        name = name.removeprefix("./").lstrip("/")
        position = start + size + -size % _BLOCK
        wanted = regular is not None and not is_clutter(name)
        held = stream.read(size) if wanted and size <= hold else None
        if not seekable:
            for left in range(position - start - len(held or b""), 0, -(1 << 20)):
                if not stream.read(min(left, 1 << 20)):
                    break
        if regular and wanted:
            opener = partial(_window, stream, start, size) if held is None else partial(io.BytesIO, held)
            yield File(name, size, opener, uri, start)
        elif wanted:
            detail = f"{name} is a link or a sparse file. Pack it with tar --dereference --hard-dereference."
            yield File(name, 0, partial(refuse, "unreadable", detail))
        if seekable:
            stream.seek(position)


def _next_header(stream: IO[bytes], position: int) -> tuple[str, int, bool | None, int] | None:
    """The name, the size, whether it is a regular file (None for a folder), and where its bytes start."""
    padding, unusual = 0, b""
    while True:
        block = stream.read(_BLOCK)
        position += _BLOCK
        if block == _END and padding < _MAX_PADDING:  # the end, unless another tar was appended
            padding += _BLOCK
            continue
        if len(block) < _BLOCK:
            if padding and not block.strip(b"\0"):
                return None
            raise EOFError("it stops before the tar's end marker")
        size, kind = _size(block), block[156]
        if size is None or (kind in _EXTENDED and len(unusual) + size > _MAX_HEADER):
            raise EOFError(f"no valid tar header at byte {position - _BLOCK:,}")
        if kind in _EXTENDED:
            body = stream.read(size + -size % _BLOCK)
            position, padding = position + len(body), 0
            if kind in b"LK" or b"path=" in body or b"size=" in body:
                unusual += block + body
        elif kind == ord("0") and not unusual and not block[345]:
            return block[:100].partition(b"\0")[0].decode(errors="backslashreplace"), size, True, position
        else:
            return *_ask_tarfile(unusual + block), position


def _size(block: bytes) -> int | None:
    """None unless the checksum holds. The low half of Adler-32 is one plus the sum of the bytes."""
    try:
        total = (zlib.adler32(block) & 0xFFFF) - 1 - sum(block[148:156]) + 8 * ord(" ")
        if total == int(block[148:156].strip(b"\0 "), 8):
            size = int(block[124:136].strip(b"\0 "), 8)
            return size if size >= 0 else None
    except ValueError:
        pass
    try:
        size = tarfile.TarInfo.frombuf(block, "utf-8", "replace").size
    except tarfile.HeaderError:
        return None
    return size if 0 <= size < 1 << 60 else None


def _ask_tarfile(headers: bytes) -> tuple[str, int, bool | None]:
    try:
        with tarfile.TarFile(fileobj=io.BytesIO(headers), encoding="utf-8", errors="backslashreplace") as tar:
            member = tar.next()
    except (tarfile.TarError, ValueError, IndexError, RecursionError) as error:
        raise EOFError(f"a tar header cannot be read: {error}") from error
    if member is None or not 0 <= member.size < 1 << 60:
        raise EOFError("a tar header cannot be read")
    if member.issparse():
        return member.name, _size(headers[-_BLOCK:]) or 0, False
    if member.isreg():
        return member.name, member.size, True
    return member.name, 0, False if member.issym() or member.islnk() else None


class _Window:
    def __init__(self, stream: IO[bytes], start: int, size: int) -> None:
        self._stream, self._position, self._end = stream, start, start + size

    def read(self, size: int) -> bytes:
        self._stream.seek(self._position)
        data = self._stream.read(min(size, self._end - self._position))
        self._position += len(data)
        return data


def _window(stream: IO[bytes], start: int, size: int) -> IO[bytes]:
    return io.BufferedReader(Stream(_Window(stream, start, size), "", size))

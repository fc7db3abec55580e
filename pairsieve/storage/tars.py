"""A tar as a series of blocks, to write to a file or to send over HTTP."""

import shutil
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

END = bytes(2 * tarfile.BLOCKSIZE)


def member(name: str, size: int, blocks: Iterable[bytes], time: int = 0) -> Iterator[bytes]:
    """One file's blocks. `TarFile` would copy it in pieces of 16 KB, and keep a record of every member in memory."""
    header = tarfile.TarInfo(name)  # no owner and by default no time, so a re-run gives the same bytes
    header.size, header.mtime = size, time
    yield header.tobuf(encoding="utf-8")
    yield from blocks
    yield bytes(-size % tarfile.BLOCKSIZE)


def unpack(blocks: Iterator[bytes], names: Iterable[str], folder: Path) -> bool:
    """Write the members that have these names, and no others. False unless all of them came whole."""
    missing = set(names)
    stream: Any = SimpleNamespace(read=lambda _: next(blocks, b""))
    with suppress(tarfile.ReadError), tarfile.open(fileobj=stream, mode="r|", encoding="utf-8") as tar:
        for one in tar:
            if one.name in missing and (data := tar.extractfile(one)):
                (folder / one.name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / one.name).open("wb") as file:
                    shutil.copyfileobj(data, file, 1 << 20)
                missing.remove(one.name)
    return not missing

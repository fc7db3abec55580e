"""From what the user typed (a file, folder, glob or brace pattern) to the files that it means."""

import glob
import math
import os
import re
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO

from braceexpand import braceexpand

from pairsieve.errors import BadRow, Forbidden, InvalidInput, PairsieveError
from pairsieve.guards.access import WEB, Access
from pairsieve.sources.files import File, away, is_clutter
from pairsieve.sources.stores import Stores, file_system, stored_file

MAX_PATTERN_FILES = 200_000


def find_files(source: str, access: Access) -> tuple[list[File], bool]:
    """The files in a fixed order, and whether each was named outright and not found by searching."""
    stores = Stores()
    find = partial(_find, access=access, stores=stores)
    try:
        if "://" in source:
            first, *others = _expand(source)
            found = [find(first)]  # alone, since the hub lists its whole folder and the others then know it
            with ThreadPoolExecutor(16) as pool:
                found += pool.map(find, others)
            stores.check_access([file for files, _ in found for file in files])
        else:
            source = os.path.expanduser(source) if access.paths is None else source  # noqa: PTH111
            literal = "{" not in source or os.path.lexists(access.check(source))
            found = list(map(find, [source] if literal else _expand(source)))
    except PairsieveError as error:
        error.field = "source"
        raise
    files = {file.name: file for files, _ in found for file in files}
    return list(files.values()), all(named for _, named in found)


def listed_file(place: str, name: str, size: int, access: Access) -> File:
    """One that `find_files` has found, in any process, from its `url` or `uri`. Nothing is listed again."""
    if place.startswith(WEB):
        from pairsieve.sources.web import known_web_file

        return known_web_file(place, name, size, access)
    if "://" in place and not place.startswith("/"):
        return stored_file(file_system(place), place, size)
    return File(name, size, partial(_open, place), place)


def _expand(pattern: str) -> list[str]:
    # Counted first, since braceexpand holds every choice in memory.
    ranges = [abs(int(a) - int(b)) + 1 for a, b in re.findall(r"\{(-?\d{1,99})\.\.(-?\d{1,99})", pattern)]
    lists = [52 if re.match(r"[A-Za-z]\.\.", part) else part.count(",") + 1 for part in pattern.split("{")[1:]]
    if math.prod(ranges + lists) > MAX_PATTERN_FILES or re.search(r"[{.]-?\d{100}", pattern):
        raise InvalidInput(f"The pattern names more than {MAX_PATTERN_FILES:,} files. Name their folder instead.")
    try:
        return list(braceexpand(pattern, escape=False))
    except (ValueError, RecursionError):  # unbalanced braces are part of the name
        return [pattern]


def _find(name: str, access: Access, stores: Stores) -> tuple[list[File], bool]:
    if not name.strip():
        raise InvalidInput("The source is empty. Give a path or a URL.")
    uri = access.check(name)
    if uri.startswith(WEB):
        from pairsieve.sources.web import web_file

        return [web_file(uri, access)], True
    try:
        files, named = stores.find(uri, access) if "://" in uri else _find_local(name, uri, access)
    except PermissionError as error:
        raise InvalidInput(f"{uri} cannot be read: permission denied.") from error
    if not files:
        raise InvalidInput(f"No file found at {_printable(name)}. Check the path; a server needs it absolute.")
    return files, named


def _find_local(name: str, uri: str, access: Access) -> tuple[list[File], bool]:
    if os.path.isdir(uri):  # noqa: PTH112
        return list(_walk(uri, access, set())), False
    if os.path.lexists(uri) or not glob.has_magic(uri):
        return list(_local_file(Access().check(name), access, is_listed=False)), True
    files: list[File] = []
    for match in sorted(glob.glob(uri, recursive=True)):  # noqa: PTH207
        try:
            is_folder = Path(access.check(match)).is_dir()
        except Forbidden:  # without the name of what lies there
            raise Forbidden(f"{name} matches a link that leads outside the allowed paths.") from None
        files += _walk(match.rstrip("/"), access, set()) if is_folder else _local_file(match, access)
    return files, False


def _walk(folder: str, access: Access, seen: set[str]) -> Iterator[File]:
    seen.add(os.path.realpath(folder))
    with os.scandir(folder) as scan:
        entries = sorted((entry for entry in scan if not is_clutter(f"{entry.name}/")), key=lambda entry: entry.name)
    for entry in entries:
        if not os.path.isdir(entry):  # noqa: PTH112
            yield from _local_file(entry.path, access)
        elif os.path.realpath(access.check(entry.path)) not in seen and not _is_our_output(Path(entry)):
            yield from _walk(entry.path, access, seen)


def _is_our_output(folder: Path) -> bool:
    """So that `curate . --out clean` does not read what it wrote. A download from a service has no ledger."""
    if (folder / "report.html").is_file() and (report := folder / "report.json").is_file():
        with report.open("rb") as file:
            if re.match(rb'\{\s*"format_version": ?\d+,\s*"job":', file.read(64)):
                return True
    return ((folder.parent if folder.name == "ledger" else folder) / "ledger" / "job.json").is_file()


def _local_file(path: str, access: Access, is_listed: bool = True) -> Iterator[File]:
    name = _printable(path)
    try:
        uri = access.check(path)
        status = os.stat(uri)  # noqa: PTH116
    except Forbidden as error:
        yield File(name, 0, partial(refuse, "path_not_allowed", _printable(str(error))))
    except OSError as error:
        if os.path.islink(path):  # noqa: PTH114
            yield File(name, 0, partial(refuse, "not_found", f"{name} is a broken link: {error.strerror}."))
        elif is_listed and isinstance(error, FileNotFoundError):
            raise away(name) from error
    else:
        if stat.S_ISREG(status.st_mode):
            storable = uri if _printable(uri) == uri else None
            yield File(name, status.st_size, partial(_open, uri), storable, version=str(status.st_mtime_ns))


def _open(path: str) -> IO[bytes]:
    return Path(path).open("rb")


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def refuse(reason: str, detail: str) -> IO[bytes]:
    """Stands in for `File.open` where a file is listed but cannot be read."""
    raise BadRow(reason, detail)

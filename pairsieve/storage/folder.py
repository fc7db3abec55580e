"""A folder on a local disk or in an object store, whose files appear whole or not at all."""

import errno
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.core import url_to_fs

from pairsieve.errors import Conflict
from pairsieve.storage.conditional_writes import put_new, require_conditional_writes

FORMAT_VERSION = 1
_DRAFT = ".pairsieve-draft-"
_NO_HARD_LINKS = (errno.EPERM, errno.EXDEV, errno.EMLINK, errno.ENOTSUP, errno.ENOSYS)


@dataclass(frozen=True)
class Folder:
    """`uri` is an absolute path or an fsspec URL. Names inside it are relative and use `/`."""

    uri: str

    @classmethod
    def at(cls, place: str | Path) -> "Folder":
        text = str(place).removeprefix("file://")
        return cls(text.rstrip("/") if "://" in text else str(Path(text).expanduser().resolve()))

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.locate(name))

    @property
    def is_local(self) -> bool:
        return "://" not in self.uri

    @property
    def _fs(self) -> Any:
        # Other machines write here too, so a cached listing would be wrong.
        return url_to_fs(self.uri, use_listings_cache=False)[0]

    def locate(self, name: str) -> str:
        return f"{self.uri}/{name}" if name else self.uri

    def has(self, name: str) -> bool:
        """fsspec's `isfile` says no when the store is down, and a missing part would then pass for an empty one."""
        place = self.locate(name)
        try:
            return Path(place).is_file() if self.is_local else self._fs.info(place)["type"] == "file"
        except OSError as error:
            if isinstance(error, FileNotFoundError) or error.errno == errno.ENAMETOOLONG:
                return False
            raise

    def size(self, name: str) -> int:
        return int(self._fs.size(self.locate(name)))

    def names(self, inside: str = "") -> list[str]:
        """The files and folders directly in `inside`, sorted."""
        try:
            found = self._fs.ls(self.locate(inside), detail=False)
        except FileNotFoundError:
            return []
        names = {path.rstrip("/").rpartition("/")[2] for path in found}
        return sorted(name for name in names if not name.startswith(_DRAFT))

    def walk(self, inside: str = "") -> list[str]:
        """Every file below `inside`, named from this folder, sorted."""
        return sorted(self.sizes(inside))

    def sizes(self, inside: str = "") -> dict[str, int]:
        """The bytes of every file below `inside`, by its name from this folder."""
        start, found = len(url_to_fs(self.uri)[1]) + 1, self._fs.find(self.locate(inside), detail=True)
        return {path[start:]: info.get("size", 0) for path, info in found.items() if _DRAFT not in path[start:]}

    def open(self, name: str) -> IO[bytes]:
        file: IO[bytes] = self._fs.open(self.locate(name), "rb")
        return file

    def open_scattered(self, name: str) -> pa.NativeFile:
        """For reads here and there, where a store's usual read-ahead would fetch megabytes for each."""
        place = self.locate(name)
        return pa.OSFile(place) if self.is_local else pa.PythonFile(self._fs.open(place, "rb", cache_type="none"), "r")

    def read(self, name: str) -> bytes:
        return bytes(self._fs.cat_file(self.locate(name)))

    @contextmanager
    def create(
        self, name: str, *, exclusive: bool = False, replace: bool = False, sync: bool = True
    ) -> Iterator[BinaryIO]:
        """Write a real local file that takes `name` once the block ends without error.

        The first writer of a name wins. A later one is discarded, with `FileExistsError` if `exclusive`.
        With `replace` the last one wins, and the name is never without a whole file.
        With `sync`, the file is whole even after a power cut, at the price of waiting for the disk.
        """
        drafts = Path(self.uri if self.is_local else tempfile.gettempdir())
        drafts.mkdir(parents=True, exist_ok=True)
        draft = drafts / f"{_DRAFT}{uuid.uuid4().hex}"
        try:
            with draft.open("w+b") as file:
                yield file
                if sync and self.is_local:
                    file.flush()
                    os.fsync(file)
            with suppress(*([] if exclusive else [FileExistsError])):
                (self._replace if replace else self._publish)(draft, name)
        finally:
            draft.unlink(missing_ok=True)

    def check(self) -> None:
        """Refuse an object store in which the first writer would not win. Every write does this first."""
        if not self.is_local:
            spare = f"{_DRAFT}{uuid.uuid4().hex}"
            require_conditional_writes(self._fs, self.locate(spare), lambda: self.has(spare))

    def _publish(self, draft: Path, name: str) -> None:
        if not self.is_local:
            self.check()
            put_new(self._fs, draft, self.locate(name), lambda: self.has(name))
        elif not self._link(draft, name):
            if self.has(name):
                raise FileExistsError(self.locate(name))
            draft.rename(self.locate(name))

    def _replace(self, draft: Path, name: str) -> None:
        if self.is_local:
            draft.replace(self.locate(name))
        else:
            self._fs.put_file(str(draft), self.locate(name))

    def _link(self, source: Path, name: str) -> bool:
        """Give a local file one more name. False where the file system cannot."""
        target = Path(self.locate(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source, target)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            return False
        return True

    def adopt(self, name: str, origin: "Folder") -> None:
        """Take in another folder's file, sharing its disk space where possible. It outlives the original.

        A file that has the name already stays.
        """
        with suppress(FileExistsError):
            if not self.is_local and self._fs is origin._fs:
                if not self.has(name):  # a copy inside a store takes no condition
                    self._fs.cp_file(origin.locate(name), self.locate(name))
            elif not (self.is_local and origin.is_local and self._link(Path(origin.locate(name)), name)):
                with origin.open(name) as source, self.create(name) as target:
                    shutil.copyfileobj(source, target, 1 << 22)

    def write(self, name: str, data: bytes, *, exclusive: bool = False, sync: bool = True) -> None:
        with self.create(name, exclusive=exclusive, sync=sync) as file:
            file.write(data)

    def remove(self, name: str = "") -> None:
        """Remove a file, or a folder with all that it holds, if it is there."""
        with suppress(FileNotFoundError):
            if not self.is_local:
                self._fs.rm(self.locate(name), recursive=True)
            elif (path := Path(self.locate(name))).is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)  # a task that has not yet seen its job end may still write here
            else:
                path.unlink()

    def remove_drafts(self, inside: bool = False) -> None:
        """Those that killed writers have left directly in this folder, or anywhere `inside` it."""
        for draft in Path(self.uri).glob(f"{'**/' * inside}{_DRAFT}*") if self.is_local else ():
            draft.unlink(missing_ok=True)

    def write_json(self, name: str, record: dict[str, Any], *, exclusive: bool = False, replace: bool = False) -> None:
        text = orjson.dumps({"format_version": FORMAT_VERSION, **record}, option=orjson.OPT_INDENT_2)
        with self.create(name, exclusive=exclusive, replace=replace) as file:
            file.write(text + b"\n")

    def read_json(self, name: str, newest: int = FORMAT_VERSION) -> dict[str, Any]:
        """`newest` is for a kind of record that has later formats, which name their own `format_version`."""
        record: dict[str, Any] = orjson.loads(self.read(name))
        self._check_version(name, record.pop("format_version", 0), newest)
        return record

    def write_table(self, name: str, table: pa.Table, notes: Any = None, replace: bool = False, **options: Any) -> None:
        """Write Parquet. `notes` is JSON kept in the footer; `options` go to `pyarrow.parquet.write_table`."""
        with self.create(name, replace=replace) as file:
            pq.write_table(table.replace_schema_metadata(footer_with(notes)), file, **options)

    @contextmanager
    def parquet(self, name: str) -> Iterator[pq.ParquetFile]:
        with pa.OSFile(self.locate(name)) if self.is_local else self.open(name) as file:
            parquet = pq.ParquetFile(file)
            self._check_version(name, _footer(parquet.metadata.metadata).get("format_version", 0))
            yield parquet

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Those of `columns` that the file has, or all."""
        with self.parquet(name) as parquet:
            return parquet.read(columns).replace_schema_metadata()

    @staticmethod
    def notes(parquet: pq.ParquetFile) -> Any:
        return _footer(parquet.metadata.metadata)["notes"]

    def notes_of(self, name: str, schema: pa.Schema) -> Any:
        """Of an Arrow file, whose version it checks."""
        footer = _footer(schema.metadata)
        self._check_version(name, footer.get("format_version", 0))
        return footer["notes"]

    def _check_version(self, name: str, version: int, newest: int = FORMAT_VERSION) -> None:
        if not FORMAT_VERSION <= version <= newest:
            raise Conflict(
                f"{self.locate(name)} has format version {version}, and this pairsieve reads {newest}. "
                + ("Upgrade pairsieve." if version > newest else "It was not written by pairsieve.")
            )


def footer_with(notes: Any = None) -> dict[str, bytes]:
    """The schema metadata of every Parquet and Arrow file that pairsieve writes."""
    return {"pairsieve": orjson.dumps({"format_version": FORMAT_VERSION, "notes": notes})}


def _footer(metadata: dict[bytes, bytes] | None) -> dict[str, Any]:
    footer: dict[str, Any] = orjson.loads((metadata or {}).get(b"pairsieve", b"{}"))
    return footer

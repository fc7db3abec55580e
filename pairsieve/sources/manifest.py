"""A table of pairs in any format, turned into rows."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from pairsieve.errors import InvalidInput
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import AS_WRITTEN, Columns
from pairsieve.sources.arrow import ARROW, read_arrow
from pairsieve.sources.delimited import read_delimited
from pairsieve.sources.extras import as_text
from pairsieve.sources.files import File, NoRows, extension, read_head
from pairsieve.sources.jsonfile import read_json
from pairsieve.sources.names import USUAL, candidates, find_columns, fold
from pairsieve.sources.references import reference
from pairsieve.sources.tables import ManifestRows, Preview, Row, to_table

EXTENSIONS = ("parquet", "csv", "tsv", "jsonl", "ndjson")
_SAMPLE_BYTES = 1 << 18


@dataclass(frozen=True)
class Manifest:
    file: File
    columns: Columns
    access: Access
    limits: Limits
    in_folder: bool = False  # or in an archive, among its images
    locate: Callable[[Any], Row] | None = None

    def head(self) -> Preview:
        names, count = self.outline
        found = find_columns(self.file.name, names, self.columns)
        extras = [name for name in names if name not in _consumed(found, self.columns)]
        return Preview(found.image is not None, found.caption is not None, extras, count)

    def tables(self, max_rows: int | None = None) -> Iterator[pa.Table]:
        found = find_columns(self.file.name, self.outline[0], self.columns)
        for batch in self._batches():
            for role in USUAL:  # in JSON, a field may first appear far down the file
                if getattr(found, role) is None and (late := candidates(role, batch.columns, self.columns)):
                    found = found.model_copy(update={role: late[0]})
            for piece in batch.split(max_rows) if max_rows else [batch]:
                yield self._table(piece, found)

    @cached_property
    def outline(self) -> tuple[list[str], int | None]:
        """The column names at the start of the file, and about how many rows it has."""
        if self._sample.startswith(b"PAR1"):
            from pairsieve.sources.parquet import parquet_head

            return parquet_head(self.file, self.limits)
        first = next(self._batches(), None)
        if first is None:
            raise NoRows(self.file.name)
        if not first.columns:
            cause = first.problems[0].detail if 0 in first.problems else f"{self.file.name} has only empty objects."
            raise InvalidInput(f"{cause} No row at the start of the file can be read.", "source")
        if self._sample.startswith(ARROW):
            size = sum(column.nbytes for column in first.columns.values() if not isinstance(column, list))
            return list(first.columns), max(first.count, first.count * self.file.size // (size + 1))
        return list(first.columns), self._estimate(first.count)

    @cached_property
    def _sample(self) -> bytes:
        return read_head(self.file, self.limits, _SAMPLE_BYTES)

    @property
    def _is_json(self) -> bool:
        suffix, start = extension(self.file.name), self._sample.lstrip(b"\xef\xbb\xbf \t\r\n")
        return start.startswith((b'{"', b"[{")) or (
            suffix in ("json", "jsonl", "ndjson") or (suffix not in ("csv", "tsv") and start.startswith((b"{", b"[")))
        )

    def _estimate(self, at_least: int) -> int | None:
        lines = self._sample.count(b"\n")
        rows = min(self._sample.count(b"{"), lines or _SAMPLE_BYTES) if self._is_json else lines - 1
        if len(self._sample) == _SAMPLE_BYTES:
            stored = len(zlib.compress(self._sample)) if self.file.name.endswith(".gz") else _SAMPLE_BYTES
            rows = rows * self.file.size // stored
        return max(rows, at_least) if self.file.size else None

    def _batches(self) -> Iterator[ManifestRows]:
        if self._sample.startswith(b"PAR1"):
            from pairsieve.sources.parquet import read_parquet

            return read_parquet(self.file, self.limits)
        if self._sample.startswith(ARROW):
            return read_arrow(self.file, self.limits)
        if self._is_json:
            return read_json(self.file, self.limits, can_find_images=self.in_folder or bool(self.columns.image))
        return read_delimited(self.file, self._sample, self.columns, self.limits)

    def _table(self, batch: ManifestRows, found: Columns) -> pa.Table:
        images, captions, keys = (_values(batch, name) for name in (found.image, found.caption, found.key))
        resolve = partial(reference, manifest=self.file.name, access=self.access, max_bytes=self.limits.image_bytes)
        rows = list(map(self.locate or resolve, images))
        consumed = _consumed(found, self.columns)
        for row, caption, key in zip(rows, captions, keys, strict=True):
            if caption is not None:
                row.raw_caption = caption if type(caption) is str else caption_text(caption)
            if key is not None and key != "":
                row.key = as_text(key)
        if list in map(type, captions):  # the first caption is judged, and none is lost
            consumed.discard(found.caption)
        for index, problem in batch.problems.items():
            rows[index].fail("read", problem)
        extras = {
            name: batch.to_array(values) if isinstance(values, list) else values
            for name, values in batch.columns.items()
            if name not in consumed
        }
        table = to_table(rows, extras)
        for name in filter(extras.__contains__, batch.as_written):
            table = table.append_column(AS_WRITTEN + name, batch.as_written[name])
        return table


def caption_text(value: Any) -> str | None:
    if isinstance(value, list):
        value = value[0] if value else None
    return value.decode(errors="replace") if isinstance(value, bytes) else as_text(value)


def _consumed(found: Columns, asked: Columns) -> set[str | None]:
    """An `id` that we only took for the key stays among the other columns too."""
    return {found.image, found.caption, found.key if asked.key or fold(found.key or "") == "key" else None}


def _values(batch: ManifestRows, name: str | None) -> list[Any]:
    values = batch.columns.get(name) if name is not None else None
    if values is None:
        return [None] * batch.count
    return values if isinstance(values, list) else list(values.to_pylist())

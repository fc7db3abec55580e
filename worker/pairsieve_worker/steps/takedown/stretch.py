"""The keys, addresses and digests of some rows of a ledger."""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.guards.access import WEB_PATTERN
from pairsieve.jobs.image_refs import FILE_PLACE, ROW_PLACE
from pairsieve.jobs.ledger import Ledger
from pairsieve.schema.removal import REMOVED
from pairsieve.schema.rows import EXTRA
from pairsieve.sources.fetch import read_images
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.marks import address, is_marked
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stored import refs

_ROWS = pa.schema([*ROW_PLACE, *pa.schema({"key": pa.string(), "problem": pa.string()})])
_MEASURED = pa.schema([*FILE_PLACE, *pa.schema(dict.fromkeys(["sha256", "phash", "load_status"], pa.string()))])
_URL_COLUMNS = ("url", "image_url", "img_url")  # as img2dataset notes where an image was


class Stretch:
    """`rows` and `reader` have all of the ledger's rows and measurements. Methods name a row by its place in `ids`."""

    def __init__(self, ledger: Ledger, rows: RowReader, reader: RowReader, ids: np.ndarray | None) -> None:
        self.ledger, self.rows, self.reader, self._ids = ledger, rows, reader, ids

    @cached_property
    def ids(self) -> np.ndarray:
        return np.arange(len(self.rows)) if self._ids is None else self._ids

    @cached_property
    def sheet(self) -> Sheet:
        tables = (self.rows.read(self.ids, _ROWS), self.reader.read(self.ids, _MEASURED))
        return Sheet(*(table.combine_chunks() for table in tables))

    @cached_property
    def is_removed(self) -> np.ndarray:
        return self.sheet.equals("problem", REMOVED)

    @cached_property
    def is_on_web(self) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(self.sheet.column("uri"), WEB_PATTERN).fill_null(False))

    @cached_property
    def is_unopened(self) -> np.ndarray:
        """An early stage dropped the row, whose file is at hand."""
        sheet = self.sheet
        return np.asarray((sheet.present("blob") | (sheet.present("uri") & ~self.is_on_web)) & ~sheet.present("sha256"))

    @cached_property
    def is_unopened_in_ledger(self) -> np.ndarray:
        return np.asarray(self.is_unopened & self.sheet.present("blob"))

    def input_columns(self, names: tuple[str, ...]) -> list[pa.ChunkedArray]:
        """Those of the input's own columns of text that have these names, in any case."""
        if not len(self.ids):
            return []
        with self.ledger.files.parquet(self.ledger.rows(0)) as first:
            texts = [field.name for field in first.schema_arrow if field.type in (pa.string(), pa.large_string())]
        wanted = [name for name in texts if name.lower() in [EXTRA + one for one in names]]
        return list(self.rows.read(self.ids, pa.schema(dict.fromkeys(wanted, pa.string()))).columns)

    @cached_property
    def url_columns(self) -> list[pa.ChunkedArray]:
        return [self.sheet.column("uri"), *self.input_columns(_URL_COLUMNS)]

    def values(self, column: str) -> list[Any]:
        return list(self.sheet.column(column).to_pylist())

    def urls(self) -> list[str]:
        return self.sheet.values("uri", np.flatnonzero(self.is_on_web))

    def marked(self, marks: pa.Table) -> np.ndarray:
        """The rows with a mark's file or URL."""
        found = is_marked(marks, "sha256", self.sheet.column("sha256")).copy()
        for column in self.url_columns if marks["address"].null_count < len(marks) else ():
            addresses = (url and address(url) for url in column.to_pylist())
            found |= is_marked(marks, "address", pa.array(addresses, pa.string()))
        return np.flatnonzero(found)

    def marked_unopened(self, marks: pa.Table) -> dict[int, str]:
        """The ids of the rows that were dropped unopened, and whose file in the ledger is a mark's, with its digest."""
        rows, known = np.flatnonzero(self.is_unopened_in_ledger), set(marks["sha256"].to_pylist())
        files = (
            read_images(refs(self.ledger, self.sheet, rows), self.ledger.spec.limits.image_bytes) if len(rows) else []
        )
        digests = (hashlib.sha256(file).hexdigest() if isinstance(file, bytes) else "" for file in files)
        return {row: digest for row, digest in zip(self.ids[rows].tolist(), digests, strict=True) if digest in known}

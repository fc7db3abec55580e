"""What a ledger has of each row's image, and where. It is read as it was stored, whichever version measured it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa

from pairsieve.errors import Forbidden
from pairsieve.guards.access import WEB, Access
from pairsieve.jobs.ledger import Ledger
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.copies_of import File, Images
from pairsieve_worker.engine.stored import refs
from pairsieve_worker.steps.takedown.stretch import Stretch

_ROWS_AT_ONCE = 65_536


class Inventory(Stretch):
    """`access` says which files outside the ledger may be read. The job need not have finished."""

    def __init__(self, ledger: Ledger, access: Access | None = None) -> None:
        self._access = access or Access(paths=[])
        files, plan, measured = ledger.files, ledger.read_plan(), set(ledger.files.walk("measured"))
        with ThreadPoolExecutor(8) as threads:
            self.chunks = plan.chunks if plan else list(threads.map(partial(_count, files), files.walk("rows")))
        rows = RowReader([(files, ledger.rows(chunk), size) for chunk, size in enumerate(self.chunks)])
        reader = RowReader(
            [
                (files, name, size) if (name := ledger.measured(chunk)) in measured else pa.table({"": pa.nulls(size)})
                for chunk, size in enumerate(self.chunks)
            ]
        )
        super().__init__(ledger, rows, reader, None)
        self.images = Images(reader, self._files)

    def _files(self, rows: np.ndarray) -> list[File]:
        inside = self.ledger.files.uri + "/"
        files = refs(self.ledger, self.at(rows).sheet, np.arange(len(rows))) if len(rows) else []
        return [file if file[0] and (file[0].startswith(inside) or self._may_read(file[0])) else None for file in files]

    def _may_read(self, uri: str) -> bool:
        try:
            return not self._access.check(uri).startswith(WEB)
        except Forbidden:
            return False

    def at(self, rows: np.ndarray) -> Stretch:
        """They ascend."""
        return Stretch(self.ledger, self.rows, self.reader, rows)

    def stretches(self) -> Iterator[Stretch]:
        """For work that need not hold every row."""
        size, count = self.ledger.spec.part_size or _ROWS_AT_ONCE, len(self.rows)
        return (self.at(np.arange(start, min(start + size, count))) for start in range(0, count, size))

    def rows_where(self, find: Callable[[Stretch], np.ndarray]) -> np.ndarray:
        """`find` gives places in each stretch, or a flag for each of its rows."""
        return np.unique(np.concatenate([np.empty(0, int), *(some.ids[find(some)] for some in self.stretches())]))

    def by_chunk(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each chunk that has some of `rows`, with their places in it."""
        starts = np.cumsum([0, *self.chunks])
        chunks = np.searchsorted(starts, rows, side="right") - 1
        return ((chunk, rows[chunks == chunk] - starts[chunk]) for chunk in np.unique(chunks).tolist())


def _count(files: Folder, name: str) -> int:
    with files.parquet(name) as parquet:
        return int(parquet.metadata.num_rows)

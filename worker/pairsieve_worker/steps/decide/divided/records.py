"""A copy of the thumbnails from which single rows can be read. In the ledger, one costs as much as 256."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from pairsieve.jobs.image_refs import FILE_PLACE, ROW_PLACE, image_refs
from pairsieve.schema.rows import Ref
from pairsieve.storage.batch_files import write_records
from pairsieve.storage.row_reader import RowReader, Selection
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.images.fingerprint import FINGERPRINT_SCHEMA
from pairsieve_worker.steps.decide.divided.rounds import Round, file_name
from pairsieve_worker.steps.task import Task

_MEASURED = pa.schema(
    [*FINGERPRINT_SCHEMA, *FILE_PLACE, *pa.schema({"sha256": pa.string(), "width": pa.int64(), "height": pa.int64()})]
)
_SCHEMA, _PLACE = pa.schema([*_MEASURED, *ROW_PLACE]), pa.schema([*ROW_PLACE, *FILE_PLACE])
_ROWS_PER_READ = 4096


def write_part_records(task: Task, state: Round, number: int, ids: np.ndarray) -> None:
    """Rows that are not among `ids` are left empty."""
    part, measured, rows = state.parts[number], RowReader(task.ledger.parts()), RowReader(task.ledger.row_parts())

    def tables() -> Iterator[pa.Table]:
        for start in range(part.first_row, part.end_row, _ROWS_PER_READ):
            task.checkpoint()
            end = min(start + _ROWS_PER_READ, part.end_row)
            some, sheet = ids[slice(*np.searchsorted(ids, [start, end]))], Sheet(pa.table({"": pa.nulls(end - start)}))
            sheet.fill(some - start, Sheet(measured.read(some, _MEASURED), rows.read(some, ROW_PLACE)).table())
            yield sheet.table(_SCHEMA)

    write_records(state.folder(task), file_name("records", number), _SCHEMA, tables())


class Records:
    """Reads from the ledger what the round has no copy of."""

    def __init__(self, task: Task, state: Round, has_copy: bool = True) -> None:
        self._ledger, self._measured, self._rows = (
            task.ledger,
            RowReader(task.ledger.parts()),
            RowReader(task.ledger.row_parts()),
        )
        files = zip(state.names("records"), state.parts, strict=True)
        self._records = RowReader([(state.folder(task), name, part.rows) for name, part in files])
        self._has_copy = has_copy and state.cells and task.spec.recipe.dedup.method == "pixels"

    def reader(self, ids: np.ndarray, table: pa.Table) -> RowReader:
        """Of these rows alone, whose columns in `table` are at hand."""
        part = Selection(ids, table, self._reader_of)
        return RowReader([part], partial(self._files, part))

    def _reader_of(self, column: str) -> RowReader:
        if self._has_copy and column in _SCHEMA.names:
            return self._records
        return self._rows if column in ROW_PLACE.names else self._measured

    def _files(self, part: Selection, rows: np.ndarray) -> list[Ref]:
        return image_refs(self._ledger, part.read(rows, _PLACE).to_pydict().__getitem__)

"""Writes chunks of rows into the ledger, and sends each off to be measured."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from pairsieve.errors import Conflict
from pairsieve.guards.logs import redact
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.removals import emptied, removed_in
from pairsieve.jobs.size_limits import RowLimit
from pairsieve.jobs.spec import JobSpec
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.steps.attached import Attached
from pairsieve_worker.steps.landmarks import Landmarks, Surveyor
from pairsieve_worker.steps.planning.chunks import Chunk
from pairsieve_worker.steps.task import Task


class Outlook(BaseModel):
    """What is known of a source before it is read."""

    estimate: int
    holds_back: bool  # nothing is measured until all of it has been read


class ChunkWriter:
    def __init__(self, task: Task, outlook: Outlook, surveyor: Surveyor) -> None:
        self._task, self._outlook, self._surveyor = task, outlook, surveyor
        self._attached, self._limit = Attached(task.spec, task.ledger), RowLimit.of(task.spec)

    def write(self, chunks: Iterable[Chunk], is_newest: bool = True) -> None:
        """`is_newest` unless later rows have been counted already."""
        task, spec = self._task, self._task.spec
        for number, start, rows in chunks:
            self._limit.check(end := start + len(rows), is_all=False)
            landmarks = self._surveyor.survey(rows) if spec.recipe.load.enabled else Landmarks()
            numbered = _numbered(rows, start, spec.limits.caption_chars)
            _write_rows(task.ledger, number, self._attached.added_to(numbered), landmarks)
            if self._outlook.holds_back:
                task.checkpoint()
            else:
                total = {"total:measure": max(self._outlook.estimate, end)} if is_newest else {}
                task.announce([f"measure:{number}"], **total)


def _write_rows(ledger: Ledger, chunk: int, rows: pa.Table, landmarks: Landmarks) -> None:
    name = ledger.rows(chunk)
    if is_there := ledger.files.has(name):
        if not _same_pairs(stored := ledger.files.read_table(name), rows):
            raise other_rows(ledger.spec)
        rows = emptied(rows, removed_in(stored))
    ledger.files.write_table(name, rows, landmarks.model_dump(), replace=is_there)


def _same_pairs(stored: pa.Table, rows: pa.Table) -> bool:
    if len(stored) != len(rows):
        return False
    let_in, pair = pc.and_(stored["problem"].is_null(), rows["problem"].is_null()), ["key", "image", "raw_caption"]
    return bool(stored.select(pair).filter(let_in).equals(rows.select(pair).filter(let_in)))


def other_rows(spec: JobSpec) -> Conflict:
    return Conflict(
        f"{redact(spec.source)} gives other rows than when they were measured: it has changed, or an older pairsieve "
        "read it otherwise. "
        "Curate it afresh (--overwrite, or a new job).",
        "source",
    )


def _numbered(table: pa.Table, start: int, most_chars: int) -> pa.Table:
    """With row numbers and keys, and no caption past the limit."""
    sheet, numbers = Sheet(table), pa.array(np.arange(start, start + len(table)))
    sheet.set({"row": numbers, "key": pc.coalesce(table["key"], numbers.cast(pa.string()))})
    overlong = np.flatnonzero(pc.utf8_length(table["raw_caption"]).fill_null(0).to_numpy() > most_chars)
    if len(overlong):
        detail = f"The caption has over {most_chars:,} characters; this is its start."
        problem = {"problem_stage": "read", "problem": "caption_too_long", "problem_detail": detail}
        starts = pc.utf8_slice_codeunits(table["raw_caption"].take(overlong), 0, 1000)
        sheet.fill(overlong, pa.Table.from_pylist([problem] * len(overlong)).append_column("raw_caption", starts))
    return sheet.table()

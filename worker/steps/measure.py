"""Measures what the ledger lacks of one chunk."""

from collections.abc import Generator
from contextlib import closing

import numpy as np
import pyarrow as pa

from pairsieve.access import WEB
from pairsieve.errors import BadRow
from pairsieve.storage import Folder
from worker import stages
from worker.fetching import Fetches
from worker.images import File, Images
from worker.measuring import Work, find_lacking, measure_rows
from worker.parts import Notes, fingerprints, is_current, read_part, refs, write_part
from worker.runtime import Runtime
from worker.sheet import Sheet
from worker.stage import Measure, schema_of
from worker.task import Outcome, Task


def measure(task: Task, runtime: Runtime, chunk: str, *_: str) -> Outcome:
    spec, files, name = task.spec, task.ledger.files, task.ledger.measured(int(chunk))
    rows = files.read_table(task.ledger.rows(int(chunk)))
    work = runtime.work(spec.recipe, spec.limits, task.checkpoint)
    measures, is_there = stages.measures(spec.recipe, stages.active(spec.recipe)), files.has(name)
    if is_there and is_current(files, name, measures):
        return Outcome(count={"done:measure": len(rows)})
    parent = Folder(spec.parent.folder) / "ledger" if spec.parent else None
    sheet, notes = Sheet(rows), Notes()
    if is_there:
        sheet, notes = _inherited(task, rows, files, name, measures, heavy=True)
    elif parent and parent.has(name):
        sheet, notes = _inherited(task, rows, parent, name, measures, heavy=False)
        lacking, _reads_pixels = find_lacking(sheet, spec.recipe, stages.active(spec.recipe))
        if notes.fingerprints == fingerprints(measures) and not lacking.any():
            files.adopt(name, parent)
            return Outcome(count={"done:measure": len(rows)})
        sheet, notes = _inherited(task, rows, parent, name, measures, heavy=True)
    measure_rows(work, sheet, stages.active(spec.recipe, stages.TEXT))
    _measure_images(task, runtime, work, sheet, measures)
    if is_there:
        files.remove(name)
    write_part(files, name, sheet, measures, work.models, notes)
    return Outcome(count={"done:measure": len(rows), **work.counts})


def _inherited(
    task: Task, rows: pa.Table, parent: Folder, name: str, measures: list[Measure], heavy: bool
) -> tuple[Sheet, Notes]:
    table, notes = read_part(parent, name, measures, heavy)
    sheet = Sheet(rows, table)
    if task.spec.retry_failed:
        from worker.download import RETRYABLE

        worth_retrying = RETRYABLE | {"download_failed", "not_found", "unreadable"}
        statuses = sheet.column("load_status").to_pylist()
        again = np.flatnonzero([status in worth_retrying for status in statuses])
        sheet.fill(again, pa.table({"load_status": pa.nulls(len(again), pa.string())}))
    return sheet, notes


def _measure_images(task: Task, runtime: Runtime, work: Work, sheet: Sheet, measures: list[Measure]) -> None:
    active = stages.active(work.recipe)
    lacking, reads_pixels = find_lacking(sheet, work.recipe, active)
    if not lacking.any():
        return
    files = _files(task, sheet, np.flatnonzero(lacking))
    urls = {row: file[0] for row, file in files.items() if isinstance(file, tuple) and _is_web(file)}
    fetches = Fetches(task, runtime, urls)
    size = max(16, work.models.device.batch_size) if reads_pixels else 64
    schema = schema_of(measures)

    def batches() -> Generator[list[int]]:
        at_hand = [row for row in files if row not in urls]
        yield from (at_hand[start : start + size] for start in range(0, len(at_hand), size))
        yield from fetches.batches(size)

    order, tables = [], []
    with closing(batches()) as arriving:
        for batch in arriving:
            part, found = sheet.take(np.array(batch)), [fetches.files.get(row, files[row]) for row in batch]
            measure_rows(work, part, active, Images(work, part, found, reads_pixels))
            order += batch
            tables.append(part.table(schema))
            task.progress(int((~lacking).sum()) + len(order))
    sheet.fill(np.sort(order), pa.concat_tables(tables).take(np.argsort(order)))
    if fetched := sorted(fetches.stored):
        names, offsets = zip(*(fetches.stored[row] for row in fetched), strict=True)
        sheet.fill(np.array(fetched), pa.table({"fetched": list(names), "fetched_offset": list(offsets)}))


def _files(task: Task, sheet: Sheet, rows: np.ndarray) -> dict[int, File]:
    files: dict[int, File] = {}
    problems = zip(sheet.values("problem", rows), sheet.values("problem_detail", rows), strict=True)
    loaded = sheet.equals("load_status", "ok")
    for row, ref, (problem, detail) in zip(rows.tolist(), refs(task.ledger, sheet, rows), problems, strict=True):
        is_retried = problem == "download_failed" and task.spec.retry_failed and _is_web(ref)
        if problem and not is_retried and not loaded[row]:
            files[row] = BadRow(problem, detail)
        else:
            files[row] = ref if ref[0] else BadRow("no_image", "The row names no image.")
    return files


def _is_web(ref: tuple[str, int | None, int | None]) -> bool:
    return (ref[0] or "").startswith(WEB)

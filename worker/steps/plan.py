"""Streams the source into the ledger as chunks of rows, and sends each off to be measured as soon as it is written."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.reading import UPLOAD, check_unchanged, open_job_source
from pairsieve.jobs.spec import JobSpec
from pairsieve.ledger import Ledger, Plan
from pairsieve.rows import first_rows, named
from pairsieve.sources.extras import combine
from pairsieve.storage import Folder
from worker.runtime import Runtime
from worker.sheet import Sheet
from worker.task import Outcome, Task

_INHERITED = ["rows", "blobs", UPLOAD, "captions", "matches"]


def plan(task: Task, runtime: Runtime) -> Outcome:
    task.announce(step="measure")
    chunks = runtime.cores.call(_plan, task).chunks
    return Outcome(
        add=[f"measure:{chunk}" for chunk in range(len(chunks))], set={"total:measure": sum(chunks), "then": "decide"}
    )


def _plan(task: Task) -> Plan:
    spec, ledger = task.spec, task.ledger
    if spec.parent and not ledger.read_plan():
        _inherit(task, Ledger(Folder(spec.parent.folder)))
    source = open_job_source(spec, ledger)
    ledger.write_fingerprint(check_unchanged(spec, source, ledger))
    if plan := ledger.read_plan():
        return plan
    estimate = min(source.estimate or 0, spec.limit or 2**62)
    sizes: list[int] = []
    for table in _chunks((_spooled(task, table) for table in first_rows(source.tables(), spec.limit)), spec):
        chunk, start = len(sizes), sum(sizes)
        ledger.files.write_table(ledger.rows(chunk), _numbered(table, start, spec.limits.caption_chars))
        sizes.append(len(table))
        task.announce([f"measure:{chunk}"], **{"total:measure": max(estimate, start + len(table))})
    ledger.write_plan(Plan(chunks=sizes))
    return Plan(chunks=sizes)


def _inherit(task: Task, parent: Ledger) -> None:
    """A revision owns its files, so that either job can be deleted. On a local disk they take no more space."""
    for folder in _INHERITED:
        for name in parent.files.walk(folder):
            task.checkpoint()
            task.ledger.files.adopt(name, parent.files)
    for name in ("source.json", "plan.json"):
        task.ledger.files.adopt(name, parent.files)


def _chunk_size(spec: JobSpec, rows_so_far: int) -> int:
    """Small while a job may still be small, so that workers share it; then larger, so that it has few files."""
    if spec.chunk_size:
        return spec.chunk_size
    return 256 * min(8, max(1, rows_so_far // 16_384)) if spec.recipe.load.enabled else 16_384


def _chunks(tables: Iterable[pa.Table], spec: JobSpec) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    rows = count = 0
    for table in tables:
        while count + len(table) >= (size := _chunk_size(spec, rows)):
            yield combine([*waiting, table.slice(0, size - count)])
            table, waiting, rows, count = table.slice(size - count), [], rows + size, 0
        if len(table):
            waiting.append(table)
            count += len(table)
    if waiting:
        yield combine(waiting)


def _spooled(task: Task, table: pa.Table) -> pa.Table:
    """Images that lie in the ledger, uploaded or written there now, are named from it, so that it can be moved."""
    files = task.ledger.files
    source = files.locate(f"{UPLOAD}/{task.spec.source}") if task.spec.uploaded else task.spec.source
    sheet, data = Sheet(named(table, source).drop_columns("data")), table["data"]
    uploaded = pc.starts_with(table["uri"], files.locate(f"{UPLOAD}/"))
    inside = pc.utf8_slice_codeunits(table["uri"], len(files.uri) + 1)
    places = {"blob": pc.if_else(uploaded, inside, None), "uri": pc.if_else(uploaded, None, table["uri"])}
    sheet.set(places)
    rows = np.flatnonzero(data.is_valid().to_numpy())
    if len(rows):
        images, digest = data.drop_null(), hashlib.sha256()
        for image in images:
            digest.update(image.as_buffer())
        name = f"blobs/spooled-{digest.hexdigest()[:32]}"  # so that a restarted plan leaves no second copy
        with files.create(name) as blob:
            blob.writelines(image.as_buffer() for image in images)
        lengths = pc.binary_length(images).to_numpy().astype(np.int64)
        sheet.fill(
            rows, pa.table({"blob": [name] * len(rows), "offset": lengths.cumsum() - lengths, "length": lengths})
        )
    return sheet.table()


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

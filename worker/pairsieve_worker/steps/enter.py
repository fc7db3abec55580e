"""Writes one segment of what a job adds to its collection."""

import pyarrow as pa

from pairsieve.jobs.segments import SEGMENT_ROWS
from pairsieve.storage.batching import in_batches
from pairsieve_worker.dedup.holdings import write_segment
from pairsieve_worker.export.lines import JobLines, aside_of
from pairsieve_worker.steps.report import PendingReport
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task


def write_entries(task: Task, token: str, lines: JobLines) -> int:
    """Returns how many segments they make."""
    count, entries = 0, (aside.filter(aside["enters"]) for aside in map(aside_of, lines))
    for count, segment in enumerate(in_batches(entries, SEGMENT_ROWS), 1):
        table = pa.table({"row": segment["row"], "key": segment["entry_key"], "caption": segment["entry_caption"]})
        task.scratch.write_table(_entries_name(token, count - 1), table)
    return count


def enter(task: Task, resources: Resources, segment: str, token: str) -> Outcome:
    entries = task.scratch.read_table(_entries_name(token, int(segment)))
    context = resources.context(task.spec.recipe, task.spec.limits, task.checkpoint)
    if member := PendingReport.read(task, token).member:
        write_segment(task.ledger, member, int(segment), entries, context)
    return Outcome()


def _entries_name(token: str, segment: int) -> str:
    return f"entries-{token}-{segment}.parquet"

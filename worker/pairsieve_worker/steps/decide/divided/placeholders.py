"""Finds a divided job's placeholders. It holds each image's hash, and the captions of those that repeat."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pairsieve.storage.buckets import write_buckets
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import placeholders as finding
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.steps.decide.divided.records import Records
from pairsieve_worker.steps.decide.divided.rounds import Round
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

PLACEHOLDERS = "placeholders.arrow"
_READ = pa.schema({"caption": pa.string(), "phash": pa.string()})


def placeholders(task: Task, resources: Resources, _: str, token: str) -> Outcome:
    state, spec = Round.read(task, token), task.spec
    folder, threshold = state.folder(task), spec.recipe.dedup.placeholder_captions or 0

    def loaded() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for name, part in zip(state.names("flags", "parquet"), state.parts, strict=True):
            hashes = folder.read_table(name, ["phash"])["phash"]
            yield part.first_row + np.flatnonzero(hashes.is_valid()), hashes.drop_null().to_numpy()

    ids = finding.candidates(loaded, threshold)
    table = RowReader(task.ledger.parts()).read(ids, _READ)
    reader = Records(task, state, has_copy=False).reader(ids, table)
    context = dedup_context(resources.context(spec.recipe, spec.limits, task.checkpoint))
    counts = finding.placeholders(reader, np.arange(len(ids)), table["caption"], threshold, context)
    found = pa.table({"row": ids, "count": counts})
    write_buckets(folder, PLACEHOLDERS, found, np.where(counts > 0, state.part_of(ids), -1), len(state.parts))
    return Outcome()

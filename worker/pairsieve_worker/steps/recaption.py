"""Writes and scores new captions for one group of the rows that `decide` asked them for."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from pairsieve.jobs.redis.errors import RedisError
from pairsieve.recipe import Recipe
from pairsieve.storage.batching import in_batches
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.engine.batch_images import BatchImages
from pairsieve_worker.engine.measuring import measurer
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import fingerprint_of, schema_of
from pairsieve_worker.engine.stored import REF_COLUMNS, fingerprints, refs, write_part
from pairsieve_worker.models.progress import counting
from pairsieve_worker.stages import recaption as stage
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

_GROUPS_PER_FILE = 64


def request_for(sheet: Sheet, rows: np.ndarray, recipe: Recipe) -> pa.Table:
    given = sheet.select(["row", "key", "caption", "flaw", "sha256", *REF_COLUMNS])
    return Sheet(given, sheet.table(schema_of(stage.measures(recipe)))).take(rows).table()


def ask_for_captions(task: Task, requests: Callable[[], Iterable[pa.Table]]) -> Outcome:
    """`requests` are those of `request_for`, in the order of their rows."""
    digest, count = hashlib.sha256(), 0
    for request in requests():
        digest.update(request["row"].to_numpy().tobytes())
        count += len(request)
    token = fingerprint_of([digest.hexdigest(), fingerprints(stage.measures(task.spec.recipe))])
    # Enough groups for workers to share, and in a large job enough rows in each to fill a GPU.
    size = int(np.clip(count // 8, 32, 1024))
    for number, groups in enumerate(in_batches(requests(), size * _GROUPS_PER_FILE)):
        task.scratch.write_table(_request_name(token, number), groups, row_group_size=size)
    return Outcome(
        add=[f"recaption:{group}:{token}" for group in range(-(-count // size))],
        set={"step": "recaption", "total:recaption": count, "done:recaption": 0, "then": f"decide:{token}"},
    )


def _request_name(token: str, number: int) -> str:
    return f"recaption-{token}-{number}.parquet"


def recaption(task: Task, resources: Resources, group: str, token: str) -> Outcome:
    def show(rows: int) -> None:
        """Not `task.progress`: a sample's pace is that of whole batches."""
        with suppress(RedisError):
            task.store.board.note_progress(spec.id, task.name, rows)

    spec, name = task.spec, f"captions/{token}-{int(group):06d}.parquet"
    with task.scratch.parquet(_request_name(token, int(group) // _GROUPS_PER_FILE)) as request:
        table = request.read_row_group(int(group) % _GROUPS_PER_FILE)
    context = resources.context(spec.recipe, spec.limits, task.checkpoint)
    if not task.ledger.files.has(name):
        reader, measures, parts = RowReader(task.ledger.parts()), stage.measures(spec.recipe), []
        table = table.append_column("embedding", reader.column(table["row"].to_numpy(), "embedding", pa.binary()))
        schema = schema_of(measures).append(table.schema.field("row"))
        size = context.models.captioner.batch_size if measures[0].lacks(Sheet(table)).any() else len(table)
        task.note_pace(0)
        for start in range(0, len(table), size):
            sheet = Sheet(table.slice(start, size))
            images = BatchImages(context, sheet, refs(task.ledger, sheet, np.arange(len(sheet))), keep_pixels=True)
            lacking = np.zeros(len(sheet), bool)
            for measure in measures:
                # Each builds on those before it, so what follows a new measurement is taken again.
                lacking |= measure.lacks(sheet)
                if len(rows := np.flatnonzero(lacking)):
                    with counting(show, start, start + len(sheet)):
                        measurer(context, sheet, images)(stage.STAGE, measure, rows)
            parts.append(sheet.table(schema))
            task.progress(start + len(sheet))
        captioned = Sheet(pa.concat_tables(parts))
        write_part(task.ledger.files, name, captioned, measures, context.models, also=[schema.field("row")])
    return Outcome(count={"done:recaption": len(table), **context.counts})

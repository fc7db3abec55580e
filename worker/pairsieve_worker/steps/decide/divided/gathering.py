"""Puts the groups' lines back in the order of their rows, part by part, and publishes them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pairsieve.storage.buckets import read_bucket, write_in_order
from pairsieve_worker.dedup.pairs import repeated
from pairsieve_worker.export.lines import JobLines, aside_of
from pairsieve_worker.export.sharding import has_shards
from pairsieve_worker.steps.decide.divided.judging import LINES, REQUESTS, RULED
from pairsieve_worker.steps.decide.divided.rounds import Round, file_name
from pairsieve_worker.steps.decide.divided.stored_search import StoredSearch
from pairsieve_worker.steps.decide.publishing import publish_verdicts
from pairsieve_worker.steps.decide.ruling import Ruled
from pairsieve_worker.steps.recaption import ask_for_captions
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task


def gather(task: Task, _resources: Resources, part: str, token: str) -> Outcome:
    """While any group lacks captions, it is the requests for those that are gathered."""
    state = Round.read(task, token)
    folder = state.folder(task)
    table = read_bucket(folder, folder.walk(REQUESTS) or folder.walk(LINES), int(part))
    table = table.take(np.argsort(table.column(0).to_numpy()))
    write_in_order(folder, file_name("gathered", part), table.schema, [table])
    return state.done("gather")


def publish(task: Task, _resources: Resources, _: str, token: str) -> Outcome:
    state, options = Round.read(task, token), task.spec.recipe.export
    folder = state.folder(task)

    def gathered() -> Iterator[pa.Table]:
        for name in state.names("gathered"):
            task.checkpoint()
            yield read_bucket(folder, [name], 0)

    if folder.walk(REQUESTS):
        return ask_for_captions(task, gathered)
    groups = (Ruled.model_validate(folder.read_json(name)) for name in folder.walk(RULED))
    ruled = next(groups)
    for other in groups:
        ruled.add(other)
    ruled.tally.totals["comparisons"] += StoredSearch(task.ledger, state.search).comparisons if state.search else 0
    names = _repeated_names(gathered(), ruled.tally.totals["kept"]) if has_shards(options) else None
    return publish_verdicts(task, ruled, JobLines(gathered, options, names), state.notes, state.seen)


def _repeated_names(parts: Iterator[pa.Table], kept: int) -> np.ndarray:
    hashes, start = np.empty(kept, np.uint64), 0
    for some in (aside_of(lines)["name_hash"].drop_null() for lines in parts):
        hashes[start : start + len(some)] = some
        start += len(some)
    hashes.sort()
    return repeated(hashes, 2)[0]

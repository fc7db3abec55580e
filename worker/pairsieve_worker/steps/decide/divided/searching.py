"""The search for copies as tasks: each part spreads its rows over the cells, and each cell is searched."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from pairsieve.storage.buckets import read_bucket, write_buckets
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.best_copy import MERIT
from pairsieve_worker.dedup.cells import cells_of, centres_of, hash_lines, search_cell, search_hashes
from pairsieve_worker.dedup.context import DedupContext, dedup_context
from pairsieve_worker.steps.decide.divided.parts import part_size
from pairsieve_worker.steps.decide.divided.records import Records, write_part_records
from pairsieve_worker.steps.decide.divided.rounds import Round, file_name
from pairsieve_worker.steps.decide.divided.stored_search import LINKS, StoredSearch
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

_CELLS_PER_PART = 2
# Reading one embedding costs as much as reading the hundreds around it.
_STRETCHES_PER_CELL, _ROWS_PER_STRETCH, _ROWS_BETWEEN = 8, 8, 16


def reaching_dedup(task: Task, state: Round, part: int) -> np.ndarray:
    flags = state.folder(task).read_table(file_name("flags", part, "parquet"), ["reaches_dedup"])
    return state.parts[part].first_row + np.flatnonzero(flags["reaches_dedup"])


def plan_search(task: Task, resources: Resources, state: Round) -> None:
    """Names the search in `state`, and stores its cells' centres."""
    size = max(1, part_size(task.spec, state.parts[-1].end_row) // _CELLS_PER_PART)
    samples, count = [], 0
    for rows in map(partial(reaching_dedup, task, state), range(len(state.parts))):
        starts = np.arange(0, len(rows), max(1, size // _STRETCHES_PER_CELL))
        places = starts[:, None] + _ROWS_BETWEEN * np.arange(_ROWS_PER_STRETCH)
        samples.append(rows[np.unique(places[places < len(rows)])])
        count += len(rows)
    state.search, state.cells = StoredSearch.new_name(task.ledger, state.parts, state.token), max(1, count // size)
    reader, options = RowReader(task.ledger.parts()), task.spec.recipe.dedup
    centres = centres_of(reader, np.concatenate(samples), state.cells, options, _context(task, resources))
    with state.folder(task).create("centres.npy") as file:
        np.save(file, centres, allow_pickle=False)


def spread(task: Task, resources: Resources, part: str, token: str) -> Outcome:
    state, options = Round.read(task, token), task.spec.recipe.dedup
    folder, ids = state.folder(task), reaching_dedup(task, state, int(part))
    if options.method == "pixels":
        write_part_records(task, state, int(part), ids)
    members = RowReader(task.ledger.parts()).read(ids, _member_schema(task)).combine_chunks()
    with folder.open("centres.npy") as file:
        cells = cells_of(reader := RowReader.of(members), np.load(file), options, _context(task, resources))
    members = members.append_column("row", pa.array(ids)).append_column("home", pa.array(cells[:, 0]))
    write_buckets(folder, file_name("cells", part), members, cells, state.cells, compress=False)
    if _goes_by_hashes(task):
        lines, buckets = hash_lines(ids, reader.hashes(np.arange(len(ids)), "phash").ravel(), cells, state.cells)
        write_buckets(folder, file_name("hashes", part), lines, buckets, state.cells)
    return state.done("spread")


def search(task: Task, resources: Resources, cell: str, token: str) -> Outcome:
    state = Round.read(task, token)
    pairs, leads, counts = zip(*_searches(task, state, int(cell), _context(task, resources)), strict=True)
    links = pa.table([*np.concatenate(pairs).T, np.concatenate(leads)], schema=LINKS)
    state.folder(task).write_table(file_name("links", cell, "parquet"), links, {"comparisons": sum(counts)})
    return state.done("search")


def _searches(
    task: Task, state: Round, cell: int, context: DedupContext
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    folder, records = state.folder(task), Records(task, state)
    members = read_bucket(folder, state.names("cells"), cell)
    ids, is_home = members["row"].to_numpy(), members["home"].to_numpy() == cell
    pairs, leads, count = search_cell(records.reader(ids, members), is_home, task.spec.recipe.dedup, context)
    yield ids[pairs], leads, count
    if _goes_by_hashes(task):
        lines = read_bucket(folder, state.names("hashes"), cell)
        ids, places = np.unique(lines["row"].to_numpy(), return_inverse=True)
        pairs, leads, count = search_hashes(lines, places, records.reader(ids, pa.table({"row": ids})), context)
        yield ids[pairs], leads, count


def _member_schema(task: Task) -> pa.Schema:
    """What a cell's task reads of most of its rows."""
    options = task.spec.recipe.dedup
    columns = {"sha256": pa.string(), "aesthetic_score": pa.float64()}
    columns |= {"embedding": pa.binary()} if options.use_embeddings and options.method != "exact" else {}
    columns |= {"phash": pa.string(), "sketch": pa.binary()} if options.method == "pixels" else {}
    return pa.schema([*MERIT, *pa.schema(columns)])


def _goes_by_hashes(task: Task) -> bool:
    options = task.spec.recipe.dedup
    return options.method == "pixels" and bool(options.use_embeddings)


def _context(task: Task, resources: Resources) -> DedupContext:
    return dedup_context(resources.context(task.spec.recipe, task.spec.limits, task.checkpoint))

"""The search for copies as tasks: each part spreads its rows over the cells, and each cell is searched."""

import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pairsieve.storage.buckets import read_bucket, write_buckets
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.best_copy import MERIT
from pairsieve_worker.dedup.cell_search import Found, hash_lines, search_cell, search_hashes
from pairsieve_worker.dedup.cells import Centres, cells_of, centres_of, sample_size
from pairsieve_worker.dedup.context import DedupContext, dedup_context
from pairsieve_worker.steps.decide.divided.parts import part_size
from pairsieve_worker.steps.decide.divided.records import Records, write_part_records
from pairsieve_worker.steps.decide.divided.rounds import Round, file_name
from pairsieve_worker.steps.decide.divided.stored_search import LINKS, StoredSearch
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

_CELLS_PER_PART, _CENTRES = 2, "centres.npz"
# Reading one embedding costs as much as reading the hundreds around it.
_ROWS_PER_STRETCH, _MOST_BETWEEN = 16, 8


def reaching_dedup(task: Task, state: Round, part: int) -> np.ndarray:
    flags = state.folder(task).read_table(file_name("flags", part, "parquet"), ["reaches_dedup"])
    return state.parts[part].first_row + np.flatnonzero(flags["reaches_dedup"])


def plan_search(task: Task, resources: Resources, state: Round) -> None:
    """Names the search in `state`, and stores its cells' centres."""
    size, parts = max(1, part_size(task.spec, state.parts[-1].end_row) // _CELLS_PER_PART), range(len(state.parts))
    count = sum(len(reaching_dedup(task, state, part)) for part in parts)
    state.search, state.cells = StoredSearch.new_name(task.ledger, state.parts, state.token), max(1, count // size)
    one_in = max(1, count // max(1, sample_size(count, state.cells)))
    sample = np.concatenate([_sampled(reaching_dedup(task, state, part), one_in) for part in parts])
    reader, options = RowReader(task.ledger.parts()), task.spec.recipe.dedup
    centres = centres_of(reader, sample, state.cells, options, _context(task, resources))
    with state.folder(task).create(_CENTRES) as file:
        np.savez(file, **centres._asdict())


def _sampled(rows: np.ndarray, one_in: int) -> np.ndarray:
    starts = np.arange(0, len(rows), one_in * _ROWS_PER_STRETCH)
    places = (starts[:, None] + min(one_in, _MOST_BETWEEN) * np.arange(_ROWS_PER_STRETCH)).ravel()
    return np.asarray(rows[places[places < len(rows)]])


def spread(task: Task, resources: Resources, part: str, token: str) -> Outcome:
    state, options = Round.read(task, token), task.spec.recipe.dedup
    folder, ids = state.folder(task), reaching_dedup(task, state, int(part))
    if options.method == "pixels":
        write_part_records(task, state, int(part), ids)
    members = RowReader(task.ledger.parts()).read(ids, _member_schema(task)).combine_chunks()
    with folder.open(_CENTRES) as file:
        centres = Centres(**np.load(file))
    cells = cells_of(reader := RowReader.of(members), centres, options, _context(task, resources))
    members = members.append_column("row", pa.array(ids)).append_column("home", pa.array(cells[:, 0]))
    write_buckets(folder, file_name("cells", part), members, cells, state.cells, compress=False)
    if _goes_by_hashes(task):
        lines, buckets = hash_lines(ids, reader.hashes(np.arange(len(ids)), "phash").ravel(), cells, state.cells)
        write_buckets(folder, file_name("hashes", part), lines, buckets, state.cells)
    return state.done("spread")


def search(task: Task, resources: Resources, cell: str, token: str) -> Outcome:
    state, started = Round.read(task, token), time.perf_counter()
    pairs, leads, counts = zip(*_searches(task, state, int(cell), _context(task, resources)), strict=True)
    links = pa.table([*np.concatenate(pairs).T, np.concatenate(leads)], schema=LINKS)
    state.folder(task).write_table(file_name("links", cell, "parquet"), links, {"comparisons": sum(counts)})
    return Outcome(count=state.done("search").count | {"seconds:stage:dedup": time.perf_counter() - started})


def _searches(task: Task, state: Round, cell: int, context: DedupContext) -> Iterator[Found]:
    """Their pairs are of the job's rows."""
    folder, records = state.folder(task), Records(task, state)
    members = read_bucket(folder, state.names("cells"), cell)
    ids, is_home = members["row"].to_numpy(), members["home"].to_numpy() == cell
    found = search_cell(records.reader(ids, members), is_home, task.spec.recipe.dedup, context)
    yield found._replace(pairs=ids[found.pairs])
    if _goes_by_hashes(task):
        lines = read_bucket(folder, state.names("hashes"), cell)
        ids, rows = np.unique(lines["row"].to_numpy(), return_inverse=True)
        found = search_hashes(lines, rows, records.reader(ids, pa.table({"row": ids})), context)
        yield found._replace(pairs=ids[found.pairs])


def _member_schema(task: Task) -> pa.Schema:
    """What a cell's task reads of most of its rows."""
    options = task.spec.recipe.dedup
    columns = {"sha256": pa.string(), "phash": pa.string(), "aesthetic_score": pa.float64()}
    if options.method != "exact":
        columns["embedding" if options.use_embeddings else "sketch"] = pa.binary()
    return pa.schema([*MERIT, *pa.schema(columns)])


def _goes_by_hashes(task: Task) -> bool:
    options = task.spec.recipe.dedup
    return options.method == "pixels" and bool(options.use_embeddings)


def _context(task: Task, resources: Resources) -> DedupContext:
    return dedup_context(resources.context(task.spec.recipe, task.spec.limits, task.checkpoint))

"""Puts the rows that a chain of matches connects into one group. It holds the matches, and no other row."""

import numpy as np
import pyarrow as pa

from pairsieve_worker.dedup.graph import best_linked
from pairsieve_worker.dedup.pairs import rows_of
from pairsieve_worker.steps.decide.divided.rounds import Round, file_name
from pairsieve_worker.steps.decide.divided.searching import reaching_dedup
from pairsieve_worker.steps.decide.divided.stored_search import ROWS, StoredSearch
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task


def link(task: Task, _resources: Resources, _: str, token: str) -> Outcome:
    state, tables, comparisons = Round.read(task, token), [], 0
    folder, parts = state.folder(task), range(len(state.parts))
    for kind in ("cells", "hashes"):
        folder.remove(kind)
    for cell in range(state.cells):
        with folder.parquet(file_name("links", cell, "parquet")) as parquet:
            tables.append(parquet.read().replace_schema_metadata())
            comparisons += folder.notes(parquet)["comparisons"]
    links = pa.concat_tables(tables)
    pairs = np.stack([links["first"].to_numpy(), links["second"].to_numpy()], 1)
    ids, matches = rows_of(pairs[~np.isnan(links["lead"].to_numpy())])
    groups = np.append(best_linked(ids, matches) % len(parts) if len(ids) else ids, -1)

    def group_of(rows: np.ndarray) -> np.ndarray:
        places = np.searchsorted(ids, rows)
        return np.where(np.append(ids, -1)[places] == rows, groups[places], -1)

    def searched(part: int) -> pa.Table:
        own = group_of(rows := reaching_dedup(task, state, part))
        return pa.table([rows, pa.array(own, mask=own < 0)], schema=ROWS)

    first, second = group_of(pairs).T
    stored = StoredSearch(task.ledger, state.search or "")
    stored.write(map(searched, parts), links, np.where(first == second, first, -1), len(parts), comparisons)
    return state.fan_out("deal")

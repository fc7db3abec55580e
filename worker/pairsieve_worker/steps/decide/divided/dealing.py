"""Deals a part's rows to the groups that judge them, so that rows which can matter to each other meet."""

import numpy as np
import pyarrow as pa

from pairsieve.storage.buckets import read_bucket, write_buckets
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker import stages
from pairsieve_worker.dedup.findings import Compared
from pairsieve_worker.dedup.holdings import Holdings, find_held
from pairsieve_worker.dedup.matching import FoundBefore
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import schema_of
from pairsieve_worker.selection.lots import hashes
from pairsieve_worker.stages import recaption
from pairsieve_worker.steps.decide.divided.placeholders import PLACEHOLDERS
from pairsieve_worker.steps.decide.divided.rounds import Round, file_name
from pairsieve_worker.steps.decide.divided.searching import reaching_dedup
from pairsieve_worker.steps.decide.divided.stored_search import StoredSearch
from pairsieve_worker.steps.decide.sheets import CaptionFile, add_captions, add_parent_sides, read_chunks
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

_SEARCHED, _PLACEHOLDER, _HELD = "found:searched", "found:placeholder", "found:held"


def deal(task: Task, resources: Resources, number: str, token: str) -> Outcome:
    state, ledger, recipe = Round.read(task, token), task.ledger, task.spec.recipe
    folder, part, count = state.folder(task), state.parts[int(number)], len(state.parts)
    sheet = read_chunks(ledger, part.chunks, state.columns).sheet
    add_captions(ledger, sheet, [CaptionFile(*file) for file in folder.read_json("captions.json")["files"]])
    add_parent_sides(ledger, sheet)
    groups, places = np.full(len(sheet), int(number)), reaching_dedup(task, state, int(number)) - part.first_row
    if state.search:
        searched = StoredSearch(ledger, state.search).rows(int(number))
        groups[searched["row"].to_numpy() - part.first_row] = searched["group"].fill_null(int(number))
        sheet.set({_SEARCHED: np.isin(sheet.column("row"), searched["row"])})
        _add_found(task, resources, state, int(number), sheet, places)
    elif recipe.dedup.enabled and recipe.dedup.max_caption_repeats:
        groups[places] = hashes(sheet.values("caption", places)) % count
    measures = [*stages.measures(recipe, stages.active(recipe)), *recaption.measures(recipe) * recipe.recaption.enabled]
    # Every part has to bring the same columns, in one order.
    light = pa.schema(field for field in schema_of(measures) if field.type != pa.binary())
    table = sheet.table()
    table = Sheet(table.drop_columns([name for name in light.names if name in sheet]), sheet.table(light)).table()
    write_buckets(folder, file_name("dealt", number), table, groups, count)
    return state.done("deal")


def _add_found(task: Task, resources: Resources, state: Round, number: int, sheet: Sheet, places: np.ndarray) -> None:
    spec, first_row, counts = task.spec, state.parts[number].first_row, np.zeros(len(sheet), int)
    if spec.recipe.dedup.placeholder_captions:
        found = read_bucket(state.folder(task), [PLACEHOLDERS], number)
        counts[found["row"].to_numpy() - first_row] = found["count"]
    places, context = places[counts[places] == 0], resources.context(spec.recipe, spec.limits, task.checkpoint)
    captions, reader = sheet.column("caption").take(places).combine_chunks(), RowReader(task.ledger.parts())
    held = find_held(reader, first_row + places, captions, Holdings(task.ledger).held, context)
    copies = pa.array(map(held.get, range(first_row, first_row + len(sheet))), pa.list_(pa.string()))
    sheet.set({_PLACEHOLDER: counts, _HELD: copies})


def found_before(sheet: Sheet, links: pa.Table) -> FoundBefore:
    """Of a group's sheet."""
    pairs = np.searchsorted(sheet.column("row"), np.stack([links["first"], links["second"]], 1))
    compared = Compared(np.flatnonzero(sheet.column(_SEARCHED)), pairs, links["lead"].to_numpy())
    rows = np.flatnonzero(sheet.present(_HELD))
    held = {
        row: (key, job, name) for row, (key, job, name) in zip(rows.tolist(), sheet.values(_HELD, rows), strict=True)
    }
    return FoundBefore(sheet.column(_PLACEHOLDER).to_numpy(), held, compared)

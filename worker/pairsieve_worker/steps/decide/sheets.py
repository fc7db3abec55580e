"""Reads a run of a job's chunks into one sheet: rows, measurements, new captions and the parent's verdicts."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairsieve.jobs.ledger import SIDES, Ledger
from pairsieve.schema.rows import ROW_SCHEMA
from pairsieve.sources.extras import combine
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker import stages
from pairsieve_worker.engine.decided import with_decisions
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stored import Notes, distinct_notes, fingerprints, read_part
from pairsieve_worker.stages import recaption

_BEFORE = "before:"
_THREADS = 8


class Chunks(NamedTuple):
    sheet: Sheet  # without thumbnails and embeddings
    notes: list[Notes]
    outdated: np.ndarray  # the rows of chunks that were measured otherwise
    chunk: np.ndarray  # of each row
    schema: pa.Schema  # of the input's rows


class CaptionFile(NamedTuple):
    name: str
    first: int  # row
    last: int


def read_chunks(ledger: Ledger, chunks: range, schema: pa.Schema | None = None) -> Chunks:
    """`schema` is that of other chunks' rows, with which these have to agree."""
    recipe, files = ledger.spec.recipe, ledger.files
    measures = stages.measures(recipe, stages.active(recipe))
    if not chunks:
        schema = ROW_SCHEMA.append(pa.field("row", pa.int64()))
        return Chunks(Sheet(schema.empty_table()), [], np.zeros(0, bool), np.zeros(0, int), schema)
    with ThreadPoolExecutor(_THREADS) as threads:
        tables = list(threads.map(lambda chunk: files.read_table(ledger.rows(chunk)), chunks))
        parts = list(threads.map(lambda chunk: read_part(files, ledger.measured(chunk), measures), chunks))
    measured = pa.concat_tables((table for table, _ in parts), promote_options="default")
    rows, sizes = combine([schema.empty_table(), *tables] if schema else tables), list(map(len, tables))
    sheet = Sheet(with_decisions(rows.combine_chunks(), ledger, captions=True), measured.combine_chunks())
    notes, wanted = [notes for _, notes in parts], fingerprints(measures)
    outdated = np.repeat([note.fingerprints != wanted for note in notes], sizes)
    return Chunks(sheet, distinct_notes(notes), outdated, np.repeat(chunks, sizes), rows.schema)


def caption_files(ledger: Ledger) -> tuple[list[CaptionFile], list[Notes]]:
    """Those whose captions the recipe would write."""
    recipe = ledger.spec.recipe

    def described(name: str) -> tuple[CaptionFile, Notes] | None:
        table, notes = read_part(ledger.files, name, recaption.measures(recipe), also=["row"])
        rows = table["row"].to_numpy()
        is_valid = recaption.ANSWER in table.schema.names and len(rows)
        return (CaptionFile(name, int(rows.min()), int(rows.max())), notes) if is_valid else None

    with ThreadPoolExecutor(_THREADS) as threads:
        names = ledger.files.walk("captions") if recipe.recaption.enabled else []
        found = list(filter(None, threads.map(described, names)))
    return [file for file, _ in found], distinct_notes(notes for _, notes in found)


def add_captions(ledger: Ledger, sheet: Sheet, files: list[CaptionFile]) -> None:
    rows = sheet.column("row").to_numpy()
    names = [file.name for file in files if len(rows) and file.first <= rows[-1] and file.last >= rows[0]]
    parts = [read_part(ledger.files, name, recaption.measures(ledger.spec.recipe), also=["row"])[0] for name in names]
    if parts:
        # A row's scores must be those of its caption, so each row comes whole from the part that holds the most.
        table = pa.concat_tables(sorted(parts, key=lambda part: -part.num_columns), promote_options="default")
        _, places, firsts = np.intersect1d(rows, table["row"].to_numpy(), return_indices=True)
        sheet.fill(places, table.drop_columns("row").take(firsts))


def add_parent_sides(ledger: Ledger, sheet: Sheet) -> None:
    if part := ledger.parent_sides():
        sides = RowReader([part]).read(sheet.column("row").to_numpy(), SIDES)
        sheet.set({_BEFORE + name: sides[name] for name in SIDES.names})


def parent_sides(sheet: Sheet) -> pa.Table | None:
    names = [_BEFORE + name for name in SIDES.names]
    return sheet.select(names).rename_columns(SIDES.names) if names[0] in sheet else None

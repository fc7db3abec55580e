"""Finds what a takedown takes from a job: the rows that are named, their copies, and copies among the examples."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.schema.removal import RemovalRequest
from pairsieve_worker.dedup.copies_of import Images
from pairsieve_worker.dedup.look_alikes import looking_alike
from pairsieve_worker.dedup.marks import is_marked, marks_of, own_marks, plain_marks
from pairsieve_worker.dedup.resemblance import resembling
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.steps.takedown.copies import copies_among, copies_in, marks_of_rows, with_groups
from pairsieve_worker.steps.takedown.inventory import Inventory
from pairsieve_worker.steps.takedown.opening import examples_of, given_images, images_of, in_batches, worth_opening
from pairsieve_worker.steps.takedown.selectors import Selector, selectors


@dataclass
class Found:
    named: np.ndarray
    exact: np.ndarray  # these include the named rows, and `rows` include these
    rows: np.ndarray
    look_alikes: np.ndarray  # which stay; the likest first
    examples: list[str]
    sought: Images  # what was named, for the search in other places
    marks: pa.Table
    absent: tuple[Images, pa.Table]  # the images and marks of the selectors that match nothing here
    already_removed: list[str]
    unmatched: list[str]


def find(request: RemovalRequest, inventory: Inventory, verdicts: Sheet, context: MeasureContext) -> Found:
    given, (names, examples) = given_images(request.images, context), examples_of(inventory.ledger.files, context)
    asked = list(selectors(request, inventory, verdicts, _digests_of_unopened(inventory, request.sha256, context)))
    named = _live(inventory, [row for one in asked for row in one.rows])
    sought = images_of(inventory, named, context)
    sought += examples.take(np.flatnonzero(pc.is_in(examples.table()["sha256"], pa.array(request.sha256, pa.string()))))
    exact, near = copies_in(inventory, sought, context, inventory.at(named).urls())
    earlier = own_marks(inventory.ledger.files)
    for place in range(len(request.images)):
        same, alike = copies_in(inventory, image := given.take(np.array([place])), context)
        named, near = np.union1d(named, same), np.union1d(near, alike)
        was_removed = len(resembling(earlier, image.reader)) > 0
        asked.append(Selector(f"image {place + 1}", [*same, *alike], marks_of(image.table()), was_removed))
        if asked[-1].rows or any(map(len, copies_among(examples, image, context))):
            sought += image
    rows = with_groups(inventory, verdicts, np.unique(np.concatenate([named, exact, near])))
    used = np.union1d(*copies_among(examples, sought, context))
    known = [marks_of_rows(inventory, rows, context), marks_of((sought + examples.take(used)).table())]
    marks, already, unmatched = pa.concat_tables(known), list[str](), list[str]()
    absent = [marks[:0]]
    for one in asked:
        if len(_live(inventory, one.rows)) or _is_among(one.mark, marks):
            known += [one.mark] if one.mark is not None else []
        else:
            is_done = one.rows or _is_among(one.mark, earlier) or one.was_removed
            (already if is_done else unmatched).append(one.label)
            absent += [mark for mark in (one.mark, one.elsewhere) if mark is not None]
    rows = np.union1d(rows, inventory.marked(marks))
    spared = np.setdiff1d(resembling(pa.concat_tables([marks, *absent]), inventory.reader), rows)
    marks = pa.concat_tables([*known, plain_marks("spared", inventory.sheet.values("sha256", spared))])
    staying = np.setdiff1d(np.flatnonzero(inventory.sheet.present("phash")), rows)
    is_damaged = verdicts.equals("stage", "aesthetic") & ~verdicts.equals("reason", "low_score")
    alike = looking_alike((sought + given).reader, inventory.reader, staying, is_damaged)
    return Found(
        named=named,
        exact=np.union1d(named, exact),
        rows=rows,
        look_alikes=np.concatenate([spared, alike[~np.isin(alike, spared)]]),
        examples=[names[place] for place in used],
        sought=sought,
        marks=marks,
        absent=(given, pa.concat_tables(absent)),
        already_removed=already,
        unmatched=unmatched,
    )


def _live(inventory: Inventory, rows: list[int]) -> np.ndarray:
    unique = np.unique(np.array(rows, int))
    return np.asarray(unique[~inventory.is_removed[unique]])


def _digests_of_unopened(inventory: Inventory, wanted: list[str], context: MeasureContext) -> Sheet:
    """Only if a digest is of no row that the job has opened."""
    digests = Sheet(pa.table({"sha256": pa.nulls(len(inventory.sheet), pa.string())}))
    if not np.all(pc.is_in(pa.array(wanted, pa.string()), inventory.sheet.column("sha256"))):
        for rows, images in in_batches(inventory, np.flatnonzero(worth_opening(inventory)), context):
            digests.fill(rows, images.table().select(["sha256"]))
    return digests


def _is_among(mark: pa.Table | None, marks: pa.Table) -> bool:
    return mark is not None and any(is_marked(marks, name, mark[name]).any() for name in ("sha256", "address"))

"""The copies of some images among a job's rows, whichever stage dropped them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.copies_of import Images, copies_of
from pairsieve_worker.dedup.marks import address, digests_of, is_marked, marks_of, plain_marks
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.export.names import repeats
from pairsieve_worker.steps.takedown.inventory import Inventory
from pairsieve_worker.steps.takedown.opening import images_of, in_batches, worth_opening

_ROWS_AT_ONCE = 4096


def copies_in(
    inventory: Inventory, sought: Images, context: MeasureContext, urls: Sequence[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The rows with the same file or URL, and those with the same picture."""
    if not len(sought.reader):
        return np.empty(0, int), np.empty(0, int)
    exact = [
        inventory.marked(pa.concat_tables([digests_of(sought.table()), plain_marks("address", map(address, urls))]))
    ]
    files = inventory.sheet.column("sha256").combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    decoded = np.setdiff1d(np.flatnonzero(inventory.sheet.present("phash")), exact[0])
    each_once = np.sort(decoded[np.unique(files[decoded], return_index=True)[1]])
    copies = copies_of(sought, inventory.images, each_once, dedup_context(context))
    near = [np.flatnonzero(np.isin(files, files[copies]))]
    for rows, images in in_batches(inventory, np.flatnonzero(worth_opening(inventory)), context):
        same, alike = copies_among(images, sought, context)
        exact, near = [*exact, rows[same]], [*near, rows[alike]]
    return np.concatenate(exact), np.concatenate(near)


def copies_among(images: Images, sought: Images, context: MeasureContext) -> tuple[np.ndarray, np.ndarray]:
    """The places of the same files, and of the same pictures."""
    table = images.reader.read(np.arange(len(images.reader)), pa.schema({"sha256": pa.string(), "phash": pa.string()}))
    is_same = is_marked(digests_of(sought.table()), "sha256", table["sha256"])
    others = np.flatnonzero(np.asarray(table["phash"].is_valid()) & ~is_same)
    return np.flatnonzero(is_same), copies_of(sought, images, others, dedup_context(context))


def with_groups(inventory: Inventory, verdicts: Sheet, rows: np.ndarray) -> np.ndarray:
    """With the pairs that the job itself found to be one image. Its other methods also merge different pictures."""
    if inventory.ledger.spec.recipe.dedup.method != "pixels":
        return rows
    kept = np.flatnonzero(verdicts.numbers("kept"))
    keys = verdicts.column("key").take(kept).combine_chunks()
    is_unique = ~repeats(keys) if len(keys) else np.empty(0, bool)  # an older job names the kept copy by key alone
    by_key = pa.array(kept[is_unique]).take(pc.index_in(verdicts.column("duplicate_of"), keys.filter(is_unique)))
    original = pc.coalesce(verdicts.column("duplicate_of_row", pa.int64()), by_key).fill_null(-1).to_numpy()
    group = np.where((original >= 0) & ~verdicts.present("duplicate_of_job"), original, np.arange(len(original)))
    return np.flatnonzero(np.isin(group, group[rows]) & ~inventory.is_removed)


def marks_of_rows(inventory: Inventory, rows: np.ndarray, context: MeasureContext) -> pa.Table:
    parts = (images_of(inventory, rows[at : at + _ROWS_AT_ONCE], context) for at in range(0, len(rows), _ROWS_AT_ONCE))
    addresses = plain_marks("address", map(address, inventory.at(rows).urls()))
    return pa.concat_tables([*(marks_of(part.table()) for part in parts), addresses])

"""Takes out of an unfinished job the images that were taken down before: see `unseen_marks`."""

from operator import attrgetter

import numpy as np
import pyarrow as pa

from pairsieve.jobs.ledger import Ledger, outputs
from pairsieve.jobs.removals import mark_files, unseen_marks
from pairsieve.jobs.signed_files import without_users_own
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.marks import own_marks, plain_marks
from pairsieve_worker.dedup.resemblance import resembling
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.steps.takedown.attachments import clear_join
from pairsieve_worker.steps.takedown.clear_ledger import clear_ledger
from pairsieve_worker.steps.takedown.inventory import Inventory
from pairsieve_worker.steps.takedown.opening import in_batches
from pairsieve_worker.steps.takedown.stretch import Stretch


def keep_out(ledger: Ledger, context: MeasureContext) -> None:
    """The job keeps a copy of the marks, for its own revisions."""
    for name, folder in unseen_marks(ledger).items():
        ledger.files.adopt(name, folder)
    if not mark_files(ledger.files):
        return
    marks, inventory = own_marks(ledger.files), Inventory(ledger)
    rows = _copies(inventory, marks, context)
    known = pa.concat_tables([marks, plain_marks("sha256", filter(None, inventory.at(rows).values("sha256")))])
    rows = np.union1d(rows, inventory.rows_where(lambda stretch: _known(stretch, known, context)))
    if len(rows):  # the job may have decided and exported once already
        for name in without_users_own(ledger.out, outputs(ledger.spec.recipe)):
            ledger.out.remove(name)
    clear_ledger(inventory, rows, marks)
    if ledger.spec.joins and inventory.is_removed.any():  # it may have been joined since
        for join in ledger.spec.joins:
            clear_join(ledger.files, join, inventory.sheet.column("key"), np.flatnonzero(inventory.is_removed))


def _copies(inventory: Inventory, marks: pa.Table, context: MeasureContext) -> np.ndarray:
    """The ledger has the files of some rows that were dropped unopened, so those are opened."""
    unopened, readers = [], [inventory.reader]
    for rows, images in in_batches(inventory, inventory.rows_where(attrgetter("is_unopened_in_ledger")), context):
        context.checkpoint()
        unopened += rows[likely := resembling(marks, images.reader)].tolist()
        readers.append(images.take(likely).reader)
    found = resembling(marks, RowReader.joined(readers))  # only among all rows does a page's template show
    own, others = np.split(found, [np.searchsorted(found, len(inventory.reader))])
    return np.union1d(own, np.array(unopened, int)[others - len(inventory.reader)])


def _known(stretch: Stretch, marks: pa.Table, context: MeasureContext) -> np.ndarray:
    context.checkpoint()
    found = np.isin(stretch.ids, list(stretch.marked_unopened(marks)))
    found[stretch.marked(marks)] = True
    # After a kill, or in a revision that began during a takedown, an emptied row may still have its measurements.
    return np.asarray(found | (stretch.is_removed & stretch.sheet.present("sha256")))

"""Takes out of an unfinished job the images that were taken down before: see `unseen_marks`."""

import numpy as np
import pyarrow as pa

from pairsieve.jobs.ledger import Ledger, outputs
from pairsieve.jobs.removals import mark_files, unseen_marks
from pairsieve.jobs.signed_files import without_users_own
from pairsieve_worker.dedup.marks import own_marks
from pairsieve_worker.dedup.resemblance import resembling
from pairsieve_worker.steps.takedown.attachments import clear_join
from pairsieve_worker.steps.takedown.clear_ledger import clear_ledger
from pairsieve_worker.steps.takedown.inventory import Inventory
from pairsieve_worker.steps.takedown.stretch import Stretch


def keep_out(ledger: Ledger) -> None:
    """The job keeps a copy of the marks, for its own revisions."""
    for name, folder in unseen_marks(ledger).items():
        ledger.files.adopt(name, folder)
    if not mark_files(ledger.files):
        return
    marks, inventory = own_marks(ledger.files), Inventory(ledger)
    found = [stretch.ids[_known(stretch, marks)] for stretch in inventory.stretches()]
    rows = np.unique(np.concatenate([*found, resembling(marks, inventory.reader)]))
    if len(rows):  # the job may have decided and exported once already
        for name in without_users_own(ledger.out, outputs(ledger.spec.recipe)):
            ledger.out.remove(name)
    clear_ledger(inventory, rows, marks)
    if ledger.spec.joins and inventory.is_removed.any():  # it may have been joined since
        for join in ledger.spec.joins:
            clear_join(ledger.files, join, inventory.sheet.column("key"), np.flatnonzero(inventory.is_removed))


def _known(stretch: Stretch, marks: pa.Table) -> np.ndarray:
    # After a kill, or in a revision that began during a takedown, an emptied row may still have its measurements.
    halfway = np.flatnonzero(stretch.is_removed & stretch.sheet.present("sha256"))
    return np.concatenate([stretch.marked(marks), np.fromiter(stretch.marked_unopened(marks), int), halfway])

"""Takes rows' images out of a ledger, with all that was measured of them. It can run twice without harm."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from pairsieve.jobs.decisions.forgetting import forget
from pairsieve.jobs.removals import emptied
from pairsieve.jobs.search.index import forget_index
from pairsieve.storage.folder import Folder
from pairsieve.storage.rewriting import Replacing, blanked, rewrite_table
from pairsieve_worker.steps.takedown.attachments import clear_examples, clear_join
from pairsieve_worker.steps.takedown.blobs import clear_blobs
from pairsieve_worker.steps.takedown.inventory import Inventory

# As the read stage measures a row that has no caption, so that no revision has to.
_NO_CAPTION = {"caption": "", "words": 0, "flaw": "missing"}


def clear_ledger(inventory: Inventory, rows: np.ndarray, marks: pa.Table) -> None:
    """A row is emptied first, so that no stage reads its file. Its digest goes last, so that it can be found again."""
    ledger, files = inventory.ledger, inventory.ledger.files
    clear_examples(files, marks)
    if not len(rows):
        return
    forget(ledger, rows.tolist())
    for join in ledger.spec.joins:
        clear_join(files, join, inventory.sheet.column("key"), rows)
    for chunk, places in inventory.by_chunk(rows):
        _rewrite_rows(files, ledger.rows(chunk), places, emptied)
    clear_blobs(inventory, rows)
    for name in files.walk("captions"):
        if np.isin(files.read_table(name, ["row"])["row"].to_numpy(), rows).any():
            rewrite_table(files, name, lambda part, _: part.filter(~np.isin(part["row"].to_numpy(), rows)))
    for name in files.walk("splits"):
        _rewrite_rows(files, name, rows, partial(blanked, values={}))
    # The comparisons rank and group the rows. They are emptied, as a revision may be taking the files over.
    for name in files.walk("matches"):
        if name.endswith(".parquet"):
            rewrite_table(files, name, lambda part, _: part[:0])
        else:
            Replacing(files.uri).write(name, b"")
    for chunk, places in inventory.by_chunk(rows):
        _rewrite_rows(files, ledger.measured(chunk), places, partial(blanked, values=_NO_CAPTION))
    forget_index(ledger)


def _rewrite_rows(
    files: Folder, name: str, places: np.ndarray, change: Callable[[pa.Table, np.ndarray], pa.Table]
) -> None:
    rewrite_table(files, name, lambda part, start: change(part, places - start))

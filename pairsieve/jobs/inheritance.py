"""Gives a revision its own copy of its parent's ledger, so that either job can be deleted."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice

import pyarrow as pa

from pairsieve.errors import Conflict, InvalidInput
from pairsieve.jobs.attachments import ATTACHED
from pairsieve.jobs.ledger import SIDES, Ledger
from pairsieve.jobs.removals import MARKS
from pairsieve.jobs.source import UPLOAD
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.verdict_batches import stored_batches
from pairsieve.storage.folder import Folder

_FOLDERS = ["rows", "blobs", UPLOAD, ATTACHED, "measured", "captions", "matches", "splits"]
_COPIES_AT_ONCE = 16
_QUEUED = 1_000


def inherit(spec: JobSpec, ledger: Ledger, checkpoint: Callable[[], None] = lambda: None) -> None:
    """Does nothing the second time. On a local disk the files take no more space."""
    if not spec.parent or ledger.has_inherited:
        return
    parent = Ledger(Folder(spec.parent.folder))

    def adopt(name: str) -> None:
        checkpoint()
        ledger.files.adopt(name, parent.files)

    def sides() -> Iterator[pa.Table]:
        for batch in stored_batches(parent.out)(SIDES.names):
            checkpoint()
            yield batch
        # The spec is the first file that a deletion removes, so with it still there the listings were whole.
        if Ledger(parent.out).spec.id != parent.spec.id:
            raise FileNotFoundError(parent.out.uri)

    with suppress(FileNotFoundError, InvalidInput):
        if parent.spec.id == spec.parent.id:
            names = chain(chain.from_iterable(map(parent.files.walk, _FOLDERS)), ["source.json", "plan.json"])
            with ThreadPoolExecutor(_COPIES_AT_ONCE) as threads:
                while some := list(islice(names, _QUEUED)):
                    list(threads.map(adopt, some))
            for name in parent.files.walk(MARKS):  # last, since a takedown writes them before it changes any file
                adopt(name)
            ledger.write_inheritance(sides(), parent.spec.terms)
            return
    raise Conflict(f"Job {spec.parent.id} was deleted or replaced before this revision had its files.")

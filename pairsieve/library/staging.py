"""A table in memory as a job's upload. It is named after its contents, so that only the same table resumes the job."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pairsieve.guards.access import Access
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.source import UPLOAD
from pairsieve.schema.requests import JobOptions
from pairsieve.sources.memory import pack_table
from pairsieve.sources.packing import SUFFIX, Packed, write_packed
from pairsieve.storage.folder import Folder


@contextmanager
def staged_table(table: object, options: JobOptions, access: Access) -> Iterator[tuple[str, Ledger]]:
    """Yields the upload's name, and a temporary ledger that has it."""
    with tempfile.TemporaryDirectory(prefix="pairsieve-") as folder:
        ledger = Ledger(Folder(folder))
        (uploads := Path(ledger.files.locate(UPLOAD))).mkdir(parents=True)
        with (uploads / "table").open("w+b") as file:
            if access.paths is None:
                pack_table(table, options.columns, file, options.limit)
            else:
                _pack_allowed(table, options, access, file, ledger.out)
            file.seek(0)
            name = f"table-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}{SUFFIX}"
        (uploads / "table").rename(uploads / name)
        yield name, ledger


def _pack_allowed(table: object, options: JobOptions, access: Access, file: IO[bytes], scratch: Folder) -> None:
    """Paths are checked as a packed file is read, so the images are copied in only after that."""
    with scratch.create("unchecked", sync=False) as unchecked:
        pack_table(table, options.columns, unchecked, options.limit, access)
    rows = Packed(scratch, "unchecked", access)
    write_packed(rows.tables(), scratch.uri, file, rows.has_images, rows.has_captions)

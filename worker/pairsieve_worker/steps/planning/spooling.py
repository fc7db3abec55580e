"""Moves the images that rows carry as bytes into the ledger."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.source import UPLOAD
from pairsieve.schema.rows import named
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.steps.task import Task


def spooled(task: Task, table: pa.Table) -> pa.Table:
    """Images that lie in the ledger, uploaded or written there now, are named from it, so that it can be moved."""
    files = task.ledger.files
    source = files.locate(f"{UPLOAD}/{task.spec.source}") if task.spec.uploaded else task.spec.source
    sheet, data = Sheet(named(table, source).drop_columns("data")), table["data"]
    uploaded = pc.starts_with(table["uri"], files.locate(f"{UPLOAD}/"))
    inside = pc.utf8_slice_codeunits(table["uri"], len(files.uri) + 1)
    places = {"blob": pc.if_else(uploaded, inside, None), "uri": pc.if_else(uploaded, None, table["uri"])}
    sheet.set(places)
    rows = np.flatnonzero(data.is_valid().to_numpy())
    if len(rows):
        images, digest = data.drop_null(), hashlib.sha256()
        for image in images:
            digest.update(image.as_buffer())
        name = f"blobs/spooled-{digest.hexdigest()[:32]}"  # so that a restarted plan leaves no second copy
        with files.create(name) as blob:
            blob.writelines(image.as_buffer() for image in images)
        lengths = pc.binary_length(images).to_numpy().astype(np.int64)
        sheet.fill(
            rows, pa.table({"blob": [name] * len(rows), "offset": lengths.cumsum() - lengths, "length": lengths})
        )
    return sheet.table()

"""Rows of test images, measured as the load stage measures them."""

import hashlib

import numpy as np
import pyarrow as pa

from benchmarks.edits import opened
from benchmarks.junk import encode
from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.best_copy import choose
from pairsieve_worker.dedup.pixels import PixelMatcher
from pairsieve_worker.images.fingerprint import fingerprint, image_hash


def row(file, **columns):
    """`file` is bytes or an image."""
    data = file if isinstance(file, bytes) else encode(file)
    image = opened(data)
    measured = fingerprint(image) | {"width": image.width, "height": image.height, "file_bytes": len(data)}
    measured["hash"] = image_hash(measured["thumbnail"], "phash", 8)
    return measured | {"sha256": hashlib.sha256(data).hexdigest(), "file": data} | columns


def reader_of(rows, with_files=True):
    return RowReader([pa.Table.from_pylist(rows)], (lambda ids: [rows[n]["file"] for n in ids]) if with_files else None)


def originals(rows, context, rescued=(), captions=None, **options):
    ids = np.arange(len(rows))
    captions = None if captions is None else np.array(captions)
    return choose(
        reader_of(rows), ids, np.isin(ids, rescued), captions, DedupOptions(**options), context
    ).original.tolist()


def leads(pairs, context, with_files=True):
    """What the pixels say of each pair of rows. Without files, it is as if one were in a collection."""
    rows = [one for pair in pairs for one in pair]
    return PixelMatcher(reader_of(rows, with_files), False, context).compare(np.arange(len(rows)).reshape(-1, 2))

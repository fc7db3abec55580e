"""Decodes the images that no stage has: those of a request, of rows that were dropped unopened, and the examples."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from pairsieve.errors import BadRow, InvalidInput
from pairsieve.sources.references import decode_inline
from pairsieve.storage.folder import Folder
from pairsieve_worker.dedup.copies_of import MEASURED, File, Images
from pairsieve_worker.engine.batch_images import BatchImages
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.steps.takedown.attachments import example_files
from pairsieve_worker.steps.takedown.inventory import Inventory

_AT_ONCE = 4096
# Of an unopened file in the source the job has nothing, so in a large job those are not worth minutes.
MOST_FROM_THE_SOURCE = 20_000


def opened(files: Sequence[File], context: MeasureContext) -> Images:
    return Images.of(_loaded(files, context).table(MEASURED), files)


def given_images(texts: list[str], context: MeasureContext) -> Images:
    try:
        files = list(map(decode_inline, texts))
    except BadRow as error:
        raise InvalidInput(error.detail, "images") from None
    sheet = _loaded(files, context)
    for place in np.flatnonzero(sheet.failed_to_load()).tolist():
        raise InvalidInput(f"Image {place + 1} cannot be read. {sheet.value('load_detail', place)}", "images")
    return Images.of(sheet.table(MEASURED), files)


def examples_of(files: Folder, context: MeasureContext) -> tuple[list[str], Images]:
    """With their names."""
    examples = [one for name in example_files(files) for one in files.read_table(name).to_pylist()]
    return [one["name"] for one in examples], opened([one["image"] for one in examples], context)


def _loaded(files: Sequence[File], context: MeasureContext) -> Sheet:
    sheet = Sheet(pa.table({"key": pa.nulls(len(files))}))
    readable = [file or BadRow("no_image", "") for file in files]
    return Sheet(BatchImages(context, sheet, readable, False).load(np.arange(len(files)))) if files else sheet


def images_of(inventory: Inventory, rows: np.ndarray, context: MeasureContext) -> Images:
    """Of `rows`, in no certain order, and opened now where the job has not."""
    is_unopened = inventory.at(rows).is_unopened
    return inventory.images.take(rows[~is_unopened]) + opened(inventory.images.files(rows[is_unopened]), context)


def worth_opening(inventory: Inventory) -> np.ndarray:
    """Which of the unopened rows."""
    in_ledger = inventory.is_unopened_in_ledger
    return in_ledger if (inventory.is_unopened & ~in_ledger).sum() > MOST_FROM_THE_SOURCE else inventory.is_unopened


def in_batches(inventory: Inventory, rows: np.ndarray, context: MeasureContext) -> Iterator[tuple[np.ndarray, Images]]:
    for start in range(0, len(rows), _AT_ONCE):
        some = rows[start : start + _AT_ONCE]
        yield some, opened(inventory.images.files(some), context)

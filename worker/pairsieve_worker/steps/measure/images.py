"""Takes the images of one chunk through the stages, from wherever each lies, as they arrive."""

from collections.abc import Generator
from contextlib import closing

import numpy as np
import pyarrow as pa

from pairsieve.errors import BadRow, Unavailable
from pairsieve.guards.access import WEB
from pairsieve.sources.files import away
from pairsieve_worker import stages
from pairsieve_worker.engine.batch_images import BatchImages
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.measuring import find_lacking, measure_rows
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import Measure, schema_of
from pairsieve_worker.engine.stored import refs
from pairsieve_worker.images.load import File
from pairsieve_worker.steps.landmarks import Landmarks
from pairsieve_worker.steps.measure import reloading
from pairsieve_worker.steps.measure.downloads import Fetches
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Task


def measure_images(
    task: Task,
    resources: Resources,
    context: MeasureContext,
    sheet: Sheet,
    measures: list[Measure],
    landmarks: Landmarks,
) -> None:
    active = stages.active(context.recipe)
    lacking, reads_pixels = find_lacking(sheet, context.recipe, active)
    if not lacking.any():
        return
    loading, is_first_try = lacking & ~sheet.present("load_status"), ~(sheet.numbers("provisional") > 0)
    files, downloaded = _files(task, sheet, np.flatnonzero(lacking)), reloading.is_downloaded(sheet)
    asking = loading & (~downloaded | reloading.lacks_consent(sheet, task.spec.terms))
    uris = sheet.column("uri").to_pylist()
    urls = {
        row: uris[row] for row, file in files.items() if asking[row] and isinstance(file, tuple) and _is_web(uris[row])
    }
    retries = context.recipe.load.retries if is_first_try[list(urls)].any() else 0
    fetches = Fetches(task, resources, urls, context.recipe.load.model_copy(update={"retries": retries}), len(sheet))
    size = max(16, context.models.device.batch_size) if reads_pixels else 64

    def batches() -> Generator[list[int]]:
        at_hand = [row for row in files if row not in urls]
        yield from (at_hand[start : start + size] for start in range(0, len(at_hand), size))
        yield from fetches.batches(size)

    def file_of(row: int) -> File:
        """An image that is in the ledger stays the row's image: its site was only asked whether it opts out."""
        answer = fetches.files.get(row, files[row])
        return files[row] if downloaded[row] and not isinstance(answer, BadRow) else answer

    order, tables, schema = [], [], schema_of(measures)
    with closing(batches()) as arriving:
        for batch in arriving:
            part = sheet.take(np.array(batch))
            measure_rows(context, part, active, BatchImages(context, part, list(map(file_of, batch)), reads_pixels))
            order += batch
            tables.append(part.table(schema))
            task.progress(int((~lacking).sum()) + len(order))
    measured, rows = pa.concat_tables(tables), np.sort(order)
    sheet.fill(rows, measured if np.array_equal(rows, order) else measured.take(np.argsort(order)))
    _note_downloads(sheet, fetches.stored, downloaded, ignored_opt_outs=not context.recipe.load.honour_opt_outs)
    doubtful = no_folder = _check_missing(sheet, {row: file for row, file in files.items() if loading[row]}, landmarks)
    if urls and context.recipe.load.retries:
        from pairsieve_worker.images.download.failures import TRANSIENT

        doubtful = no_folder | reloading.having_status(sheet, TRANSIENT)
    marks = pa.table({"provisional": doubtful & is_first_try, "no_folder": no_folder})
    sheet.fill(np.flatnonzero(loading), marks.filter(loading))


def _files(task: Task, sheet: Sheet, rows: np.ndarray) -> dict[int, File]:
    files: dict[int, File] = {}
    problems = zip(sheet.values("problem", rows), sheet.values("problem_detail", rows), strict=True)
    # img2dataset's failure is only the first word on a row.
    retried = reloading.is_downloaded(sheet) | task.spec.retry_failed
    for row, ref, (problem, detail) in zip(rows.tolist(), refs(task.ledger, sheet, rows), problems, strict=True):
        if problem and not (problem == "download_failed" and retried[row] and _is_web(sheet.value("uri", row))):
            files[row] = BadRow(problem, detail)
        else:
            files[row] = ref if ref[0] else BadRow("no_image", "The row names no image.")
    return files


def _note_downloads(
    sheet: Sheet, stored: dict[int, tuple[str, int]], had_one: np.ndarray, ignored_opt_outs: bool
) -> None:
    if answered := sorted(stored):
        sheet.fill(np.array(answered), pa.table({"ignored_opt_outs": [ignored_opt_outs] * len(answered)}))
    if new := [row for row in answered if not had_one[row]]:
        names, offsets = zip(*(stored[row] for row in new), strict=True)
        sheet.fill(np.array(new), pa.table({"fetched": list(names), "fetched_offset": list(offsets)}))


def _check_missing(sheet: Sheet, loaded: dict[int, File], landmarks: Landmarks) -> np.ndarray:
    """Raise if the source is at fault. Returns the rows whose whole folder is missing, perhaps for a moment."""
    landmarks.check_archives()
    doubtful = np.zeros(len(sheet), bool)
    for row in np.flatnonzero(reloading.having_status(sheet, {"not_found", "unreadable"})).tolist():
        if isinstance(file := loaded.get(row), tuple):
            uri, offset, _ = file
            try:
                if offset is not None:  # in an archive, or in the ledger
                    raise away(uri)
                doubtful[row] = not landmarks.confirm_missing(uri)
            except Unavailable as error:
                raise Unavailable(f"{error} The cause: {sheet.value('load_detail', row)}") from None
    return doubtful


def _is_web(uri: str | None) -> bool:
    return (uri or "").startswith(WEB)

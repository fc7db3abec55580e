"""Tells a folder that is not mounted from the missing files that any dataset has."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.verdict_batches import Batches
from pairsieve_worker.report.outages import REMEDY, URLS_IN_A_ROW


def absent_folder(batches: Batches, most: float | None) -> str | None:
    """Says so if a large share of the images are missing from folders that gave none."""
    if most is None:
        return None
    lost, loaded = Counter[str](), 0
    for batch in batches(["image", "reason", "sha256"]):
        loaded += pc.count(batch["sha256"]).as_py()
        counts = pc.value_counts(_folders(batch, pc.equal(batch["reason"], "not_found")))
        lost.update(dict(zip(*(column.to_pylist() for column in counts.flatten()), strict=True)))

    def are_many() -> bool:
        return lost.total() >= max(URLS_IN_A_ROW, most * (lost.total() + loaded))

    for batch in batches(["image", "sha256"]) if are_many() else ():
        for folder in _folders(batch, batch["sha256"].is_valid()).unique().to_pylist():
            del lost[folder]
    if not are_many():
        return None
    return (
        f"{lost.total():,} images are in folders that have none, such as '{next(iter(lost))}'. Is it mounted? {REMEDY}"
    )


def _folders(batch: pa.Table, rows: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(batch["image"].filter(rows), "[^/]*$", "")

"""Drops images that cannot be fetched or decoded."""

from typing import Any

import pyarrow as pa

from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.images.fingerprint import FINGERPRINT_SCHEMA
from pairsieve_worker.images.load import changed_file

# What is known of a row's file. It outlasts any change of the decoder, so that no download is lost.
_FILE = pa.schema(
    [
        ("load_status", pa.string()),  # "ok", or the reason
        ("load_detail", pa.string()),
        ("width", pa.int64()),  # once a row has one, its file is settled: other measurements rest on it
        ("height", pa.int64()),
        ("sha256", pa.string()),
        ("file_bytes", pa.int64()),
        ("fetched", pa.string()),  # the ledger's file that holds a downloaded image
        ("fetched_offset", pa.int64()),
        ("ignored_opt_outs", pa.bool_()),  # in that download
        ("provisional", pa.bool_()),  # the failure may pass, and gets one more try before the job decides
        ("no_folder", pa.bool_()),  # the worker that missed the file saw nothing of its folder either
    ]
)
FILE_COLUMNS = _FILE.names
_COLUMNS = pa.schema([*_FILE, *FINGERPRINT_SCHEMA])


def _take(batch: Batch) -> dict[str, list[Any]]:
    known = batch.sheet.select(["key", *FILE_COLUMNS]).drop_columns("load_detail").take(batch.rows).to_pylist()
    loaded = [before | now for before, now in zip(known, batch.images.load(batch.rows), strict=True)]
    for before, now in zip(known, loaded, strict=True):
        is_same = now["sha256"] == before["sha256"] and now["load_status"] not in ("not_found", "unreadable")
        if before["width"] is not None and not is_same:
            raise changed_file(before["key"])
    return {name: [columns.get(name) for columns in loaded] for name in _COLUMNS.names}


# Its options and the limits decide only which rows load, not what is seen in them: see `steps.measure.reloading`.
LOAD = Measure("load", _COLUMNS, None, _take, version=2)


def judge(judgement: Judgement) -> None:
    judgement.drop_as_told("load_status", "load_detail", judgement.sheet.failed_to_load())


STAGE = Stage("load", judge, lambda recipe: [LOAD])

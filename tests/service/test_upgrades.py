"""A run that another version of pairsieve began."""

import json
import shutil

import pyarrow.parquet as pq

from pairsieve.storage import Folder
from tests.harness import NO_MODELS, flags, pairs, run, verdicts_in, write_manifest


def test_an_interrupted_run_is_resumed_with_its_own_recipe_and_todays_measurements(tmp_path):
    rows = pairs(3)
    rows[1]["caption"], rows[2]["caption"] = "IMG_2043.JPG", "Two words"
    out = tmp_path / "out"
    command = ["curate", write_manifest(tmp_path, rows), "--out", out, *flags(NO_MODELS)]
    run(*command)

    for name in ("report.json", "verdicts.parquet", "ledger/end.json", "ledger/decision.json"):
        (out / name).unlink()
    shutil.rmtree(out / "shards")
    spec = json.loads((out / "ledger/job.json").read_text())
    spec["recipe"]["caption"]["min_words"] = 3
    (out / "ledger/job.json").write_text(json.dumps(spec))
    ledger, part = Folder(str(out / "ledger")), "measured/000000.parquet"
    with ledger.parquet(part) as parquet:
        notes = ledger.notes(parquet)
    notes["fingerprints"]["caption"] = "of another version"
    table = pq.read_table(ledger.locate(part)).replace_schema_metadata()
    ledger.remove(part)
    ledger.write_table(part, table, notes)

    run(*command)
    assert [verdict["reason"] for verdict in verdicts_in(out)] == [None, "file_name", "too_short"]

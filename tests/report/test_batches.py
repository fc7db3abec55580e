"""What reads a job's verdicts gives the same, in however many batches they come."""

import importlib

import numpy as np
import pyarrow as pa
import pytest

from pairsieve.jobs import verdict_batches
from pairsieve.jobs.inheritance import inherit
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import Parent
from pairsieve.recipe.output import ExportOptions
from pairsieve.schema.report import DecisionFigures, Revision
from pairsieve.storage.folder import Folder
from pairsieve_worker.export import uids
from pairsieve_worker.report import forecast
from pairsieve_worker.report.page import gather
from tests.api.pages import made

licences = importlib.import_module("pairsieve_worker.report.card.licences")  # its function hides it in the package


def stored(folder, **columns):
    out = Folder.at(folder)
    out.write_table("verdicts.parquet", pa.table(columns), row_group_size=7)
    return out


@pytest.fixture
def small_batches(monkeypatch):
    for module in (verdict_batches, uids):
        monkeypatch.setattr(module, "BATCH_ROWS", 15)


def test_batches_have_every_row_in_order_and_only_columns_that_exist(tmp_path, small_batches):
    batches = list(verdict_batches.stored_batches(stored(tmp_path, row=range(100), key=["k"] * 100))(["none", "row"]))
    assert pa.concat_tables(batches).to_pydict() == {"row": list(range(100))}
    assert max(map(len, batches)) <= 15


@pytest.mark.parametrize("names_rows", [True, False], ids=["copies by row", "copies by key"])
def test_the_page_is_the_same_and_shows_a_reason_of_one_row(tmp_path, monkeypatch, names_rows):
    rows = made.verdicts(4000)
    for row in rows:
        row |= {"changed": row["row"] % 3 == 0, "earlier_stage": "size", "earlier_reason": f"was_{row['row'] % 7}"}
        row["decision"] = {1: "keep", 2: "drop"}.get(row["row"] % 50)
        if names_rows and row.get("duplicate_of"):
            row["duplicate_of_row"] = int(row["duplicate_of"][1:])
    rare = next(row for row in rows[3300:] if row.get("stage") == "load")  # outside the sampled stretches
    rare["reason"] = "rare"
    revision = Revision(parent="p", newly_kept={}, newly_dropped={})
    decisions = DecisionFigures(**dict.fromkeys(DecisionFigures.model_fields, 1))
    job = made.write_job(tmp_path, rows, revision=revision, decisions=decisions)
    monkeypatch.setattr(forecast, "_MOST_ROWS", 500)
    whole = gather(*job)
    monkeypatch.setattr(verdict_batches, "BATCH_ROWS", 170)
    assert gather(*job) == whole
    assert [pair["row"] for group in whole["drops"] if group["reason"] == "rare" for pair in group["pairs"]] == [
        rare["row"]
    ]
    assert whole["copies"] and whole["changed"] and whole["decided"] and whole["forecast"]["is_sample"]
    for group in whole["copies"]:
        assert group["count"] == sum(row.get("duplicate_of") == group["pairs"][0]["key"] for row in rows)


def test_uids_ascend_and_repeat_nowhere(tmp_path, small_batches):
    halves = np.random.default_rng(0).choice(np.array([0, 1, 256, 2**56, 2**63, 2**64 - 1], np.uint64), (100, 2))
    pairs = list(map(tuple, halves.tolist()))
    out = stored(tmp_path, key=[f"{upper:016x}{lower:016X}" for upper, lower in pairs], kept=[True] * 80 + [False] * 20)
    uids.write_uids(out)
    assert np.load(tmp_path / "uids.npy").tolist() == sorted(set(pairs[:80]))


@pytest.mark.parametrize("kind", [str, lambda text: [text]], ids=["text", "lists"])
def test_a_common_licence_is_counted_exactly_among_too_many_rare_ones(tmp_path, monkeypatch, small_batches, kind):
    monkeypatch.setattr(licences, "_MOST_COUNTED", 20)
    values = [kind("MIT" if row % 4 == 0 else f"By author {row}") for row in range(400)] + [None] * 3
    table = licences.licences(stored(tmp_path, kept=[True] * 403, rights=values), ExportOptions())["rights"]
    assert "MIT" in table[0][0]
    assert (table[0][1], table[-1], sum(count for _, count in table)) == (100, ("(not stated)", 3), 403)


def test_a_revision_has_its_parents_sides_in_row_groups(tmp_path, small_batches):
    parent, _ = made.write_job(tmp_path / "parent", made.verdicts(50))
    parent.write_fingerprint("")
    spec = parent.spec.model_copy(update={"parent": Parent(id=made.ID, folder=parent.out.uri)})
    inherit(spec, revision := Ledger(Folder.at(tmp_path / "revision")))
    assert revision.read_parent_sides() == parent.out.read_table("verdicts.parquet", ["kept", "stage", "reason"])
    assert revision.first_terms() == parent.spec.terms
    with revision.files.parquet("parent.parquet") as sides:
        assert sides.num_row_groups == 4

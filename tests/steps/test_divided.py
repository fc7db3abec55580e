"""A job that is divided among tasks ends as it would in one."""

import json
import math
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps

import pairsieve
from tests.dedup.test_winners import THINGS
from tests.harness import EXAMPLES, NO_MODELS, OFF, flags, pairs, picture, report_in, run, verdicts_in, write_manifest

WHOLE, DIVIDED = {"chunk_size": 4}, {"chunk_size": 4, "part_size": 8}
PIXELS = NO_MODELS | {"language": OFF, "dedup": {"method": "pixels"}}
TEXT = {"preset": "caption-hygiene", "language": OFF}


def edited(seed, change):
    file = BytesIO()
    change(Image.open(BytesIO(picture(seed)))).save(file, "JPEG")
    return file.getvalue()


@pytest.fixture(scope="module")
def scrape(tmp_path_factory):
    """Copies, repeated keys and a placeholder, each in several parts, and a part in which nothing loads."""
    rows = pairs(30)
    rows += [{"key": f"small{n}", "image": edited(n, lambda one: one.resize((220, 202)))} for n in range(0, 30, 4)]
    rows += [{"key": f"mirror{n}", "image": edited(n, ImageOps.mirror)} for n in range(0, 30, 6)]
    rows += [{"key": f"same{n}", "image": picture(n)} for n in range(1, 30, 7)]
    rows += [{"key": "K2", "image": picture(40)}, {"key": "a/b", "image": picture(41)}, {"key": "bad", "image": b"no"}]
    rows += [{"key": f"write to ann{n}@example.com", "image": picture(n)} for n in (42, 3)]
    rows += [{"key": f"broken{n}", "image": b"no"} for n in range(16)]
    rows += [{"key": thing, "image": picture(99), "caption": f"The {thing} here"} for thing in THINGS]
    rows = [{"caption": f"Soft colours in row {n}", "host": f"h{n % 3}"} | row for n, row in enumerate(rows)]
    return write_manifest(tmp_path_factory.mktemp("scrape"), rows)


def outputs(folder):
    report = {name: value for name, value in report_in(folder).items() if name not in ("job", "timings")}
    for section, name in [("dedup", "comparisons"), ("revision", "parent")]:
        (report[section] or {}).pop(name, None)
    names = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    files = {name: (folder / name).read_bytes() for name in names if not str(name).startswith(("ledger", "report"))}
    return verdicts_in(folder), report, files


def alike(tmp_path, source, recipe, **arguments):
    """Both runs, once they are known to agree."""
    runs = [
        pairsieve.curate(source, tmp_path / name, recipe, **arguments, **settings)
        for name, settings in [("whole", WHOLE), ("divided", DIVIDED)]
    ]
    assert_alike(tmp_path / "whole", tmp_path / "divided")
    return runs


def assert_alike(whole, divided):
    assert "survey" in report_in(divided)["timings"]["steps"]
    assert "survey" not in report_in(whole)["timings"]["steps"]
    for expected, got in zip(outputs(whole), outputs(divided), strict=True):
        assert got == expected


def reasons(done):
    return set(done.verdicts["reason"].drop_null().to_pylist())


@pytest.mark.parametrize(
    "recipe",
    [
        {"export": {"shard_size": 7, "verdicts": ["csv", "jsonl"]}, "report": {"composition": "host"}},
        {"export": {"format": "folder", "redact_contacts": True}, "dedup": {"keep_different_captions": True}},
    ],
)
def test_copies_in_other_parts_are_found(tmp_path, scrape, recipe):
    _, divided = alike(tmp_path, scrape, PIXELS | recipe)
    assert "placeholder" in reasons(divided)
    assert "dedup" in recipe or {"near_copy", "exact_copy"} <= reasons(divided)
    assert {"k2~2", "K2~48"} <= set(divided.verdicts["sample"].to_pylist())


@pytest.mark.parametrize("method", ["exact", "none"])
def test_other_methods(tmp_path, scrape, method):
    _, divided = alike(tmp_path, scrape, PIXELS | {"dedup": {"method": method}})
    assert ("exact_copy" in reasons(divided)) == (method == "exact")


def test_the_default_recipe_with_new_captions(tmp_path):
    _, divided = alike(
        tmp_path, EXAMPLES / "manifest.jsonl", {"clip": {"keep_top": 0.8}, "recaption": {"max_tokens": 8}}
    )
    assert "near_copy" in reasons(divided)
    assert divided.report.captions.rescued


def test_the_number_of_workers_changes_nothing(tmp_path, scrape):
    for workers in (1, 3):
        run("curate", scrape, "--out", tmp_path / str(workers), *flags(PIXELS), workers=workers, **DIVIDED)
    assert outputs(tmp_path / "1") == outputs(tmp_path / "3")


def test_a_revision_searches_only_for_rows_that_are_new_to_dedup(tmp_path, scrape):
    runs = alike(tmp_path, scrape, PIXELS | {"metadata": {"refuse": {"host": ["h0"]}}})
    decisions = pa.table({"key": ["k1", "same8", "k5"], "action": ["drop", "keep", "drop"]})
    changes = {"tighter": {"refuse": {"host": ["h0", "h1"]}}, "looser": {"refuse": {"host": []}}}
    for name, metadata in changes.items():
        folders = [tmp_path / f"{name}-{number}" for number in range(2)]
        for parent, folder, settings in zip(runs, folders, [WHOLE, DIVIDED], strict=True):
            parent.revise(folder, {"metadata": metadata}, decisions=decisions, **settings)
        assert_alike(*folders)
        assert ("search" in report_in(folders[1])["timings"]["steps"]) == (name == "looser")


def test_a_job_that_one_task_decided_is_revised_in_many(tmp_path, scrape):
    parent = pairsieve.curate(scrape, tmp_path / "parent", PIXELS, **WHOLE)
    for name, settings in [("whole", WHOLE), ("divided", DIVIDED)]:
        parent.revise(tmp_path / name, {"caption": {"min_words": 4}}, **settings)
    assert_alike(tmp_path / "whole", tmp_path / "divided")


def test_after_a_takedown_a_revision_searches_again(tmp_path, scrape):
    folders = [tmp_path / f"revised-{number}" for number in range(2)]
    for parent, folder, settings in zip(alike(tmp_path, scrape, PIXELS), folders, [WHOLE, DIVIDED], strict=True):
        parent.remove(key="k4")
        parent.revise(folder, {"caption": {"min_words": 2}}, **settings)
    assert_alike(*folders)
    assert "search" in report_in(folders[1])["timings"]["steps"]


def test_a_collection_gets_the_kept_images_and_holds_them_against_a_later_job(tmp_path, scrape):
    recipe = PIXELS | {"dedup": {"use_embeddings": False}}
    options = {"collection": "all", "data_dir": tmp_path / "data", **DIVIDED}
    first = pairsieve.curate(scrape, tmp_path / "first", recipe, **options)
    rows = [row | {"key": f"later{n}"} for n, row in enumerate(pairs(30, start=10))]
    later = pairsieve.curate(write_manifest(tmp_path, rows), tmp_path / "later", recipe, **options)
    held = later.verdicts.filter(later.verdicts["duplicate_of_job"].is_valid())
    assert held["key"].to_pylist() == [f"later{n}" for n in range(20)]
    assert set(held["duplicate_of"].to_pylist()) <= set(
        first.verdicts.filter(first.verdicts["kept"])["key"].to_pylist()
    )


def test_repeated_captions_and_two_cuts_in_a_row(tmp_path):
    table = pa.table({"caption": [f"A red boat number {n * n % 23}" for n in range(60)], "score": range(60)})
    stages = [
        pairsieve.Filter("first", lambda batch: [n * 7 % 60 for n in batch.column("score")], keep_top=0.8),
        pairsieve.Filter("second", lambda batch: batch.column("score"), keep_top=0.5),
    ]
    _, divided = alike(tmp_path, table, TEXT, stages=stages)
    assert [stage.output for stage in divided.report.funnel if stage.stage in ("first", "second")] == [48, 24]
    assert "repeated_caption" in reasons(divided)


@pytest.mark.parametrize(("extreme", "keep_top", "kept"), [(math.inf, 0.25, 20), (-math.inf, 0.75, 40)])
def test_a_cut_that_falls_among_infinite_scores_keeps_the_ties(tmp_path, extreme, keep_top, kept):
    table = pa.table({"caption": [f"A red boat number {n}" for n in range(40)], "score": [extreme, 1.0] * 20})
    stage = pairsieve.Filter("given", lambda batch: batch.column("score"), keep_top=keep_top)
    assert alike(tmp_path, table, TEXT, stages=[stage])[1].report.kept == kept


def test_progress_never_goes_back(tmp_path, scrape):
    seen = []
    pairsieve.curate(scrape, tmp_path / "out", PIXELS, progress=lambda job: seen.append(job.progress), **DIVIDED)
    done = [progress.done for progress in seen if progress.step == "decide" and progress.total]
    assert done == sorted(done)
    assert done[-1] > 0


def test_a_column_has_one_type_and_one_way_of_writing_numbers(tmp_path):
    """Only the last file shows that the comma is for decimals, and that `id` is text."""
    (folder := tmp_path / "in").mkdir()
    for number, (size, name) in enumerate([("1,640", 1), ("2,500", 2), ("0,5", "x")]):
        captions = [f"A red boat number {number}-{n}" for n in range(8)]
        columns = {"caption": captions, "size": [size] * 8, "id": [name] * 8, f"only{number}": range(8)}
        pq.write_table(pa.table(columns), folder / f"{number}.parquet")
    _, divided = alike(tmp_path, folder, TEXT | {"metadata": {"enabled": True, "limits": {"size": 2}}})
    assert divided.verdicts["reason"].to_pylist() == [None] * 8 + ["over_limit"] * 8 + [None] * 8
    assert divided.verdicts["id"].unique().to_pylist() == ["1", "2", "x"]


def test_a_job_in_which_no_row_reaches_dedup(tmp_path, scrape):
    recipe = PIXELS | {"size": {"min_side": 5000}}
    with pytest.raises(pairsieve.errors.PairsieveError, match="No pair was kept"):
        pairsieve.curate(scrape, tmp_path / "out", recipe, **DIVIDED)
    assert json.loads((tmp_path / "out/report.json").read_text())["kept"] == 0

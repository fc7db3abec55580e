"""An image that was taken down stays out, and the other runs that have it are named."""

import shlex
import shutil
import tarfile
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pytest

import pairsieve
from benchmarks.drawn import small_print
from benchmarks.edits import EDITS, as_downloaded, opened
from benchmarks.junk import encode
from benchmarks.ledgers import row
from pairsieve.errors import Conflict, InvalidInput
from pairsieve.jobs.collections import Collection
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import resemblance
from pairsieve_worker.dedup.copies_of import MEASURED
from pairsieve_worker.dedup.marks import marks_of
from pairsieve_worker.dedup.resemblance import resembling
from pairsieve_worker.runtime import task_runner
from pairsieve_worker.steps.takedown import stretch
from tests.harness import NO_MODELS, OFF, ROOT, pairs, picture, verdicts_in, write_manifest
from tests.harness import run as command
from tests.steps.takedown.traces import GONE, contents, curate, found, removed, resized, rows, traces_of

SHARED = NO_MODELS | {"dedup": {"method": "pixels", "use_embeddings": False}}


def test_it_leaves_the_collection_and_no_later_job_takes_it(tmp_path):
    first = curate(write_manifest(tmp_path / "in", rows()), tmp_path / "a/first", SHARED, collection="all")
    copy = {"key": "copy", "image": resized(picture(1), (236, 216)), "caption": "It comes again"}
    second = curate([copy, *pairs(1, 40)], tmp_path / "b/second", SHARED, collection="all")
    child = first.revise(tmp_path / "c/child", progress=False)
    other = curate(pairs(2), tmp_path / "b/other", NO_MODELS)
    curate(pairs(1, 50), tmp_path / "b/innocent", NO_MODELS)
    traces, untouched = traces_of(first.out), contents(first.out)

    removal = second.remove(key="copy")

    assert removal.in_collection == 1 and not found(traces, tmp_path / "data") and contents(first.out) == untouched
    assert Collection(Folder(str(tmp_path / "data")), "all").info().pairs == 6
    holders = {holder.folder: holder.relation for holder in removal.holders}
    assert holders == {first.out: "collection", child.out: "collection", other.out: "other"}
    new = {"key": "new", "image": resized(picture(1), (330, 300), 50), "caption": "Zanzibar zeppelins again"}
    later = curate([new, *pairs(2), *pairs(1, 60)], tmp_path / "later", SHARED, collection="all")
    assert [one["reason"] for one in later.verdicts.to_pylist()] == ["removed", "in_collection", "removed", None]
    assert not found(traces | traces_of(later.out, (), [new["image"]]), later.out, tmp_path / "data")

    told = next(holder.command for holder in removal.holders if holder.folder == child.out)
    printed = command(*shlex.split(told)[1:], data_dir=tmp_path / "data").stdout
    assert removed(pairsieve.open(child.out)) == GONE and not found(traces, child.out)
    assert f"which this one revises, as k1, same, smaller, tiny:\n    pairsieve remove {first.out} --sha256" in printed
    assert contents(first.out) == untouched  # though the two shared their files


@pytest.mark.parametrize("in_memory", [False, True])
def test_nothing_brings_it_back(tmp_path, in_memory):
    source = rows() if in_memory else write_manifest(tmp_path / "in", rows())
    run = curate(source, tmp_path / "out")
    traces = traces_of(run.out)
    run.remove(key="k1")
    assert removed(curate(source, tmp_path / "out")) == GONE
    with pytest.raises(InvalidInput, match="taken down"):
        run.revise(tmp_path / "kept", decisions=[{"key": "k1", "action": "keep"}])
    joined = [{"key": "k1", "person": "Quetzal"}, {"key": "k2", "person": "Other"}]
    ways = [{"retry_failed": True, "limits": {"caption_chars": 5000}}, {"join": joined}]
    for number, way in enumerate(ways):
        revised = run.revise(tmp_path / str(number), {"caption": OFF, "size": OFF}, progress=False, **way)
        assert (removed(revised), revised.report.kept) == (GONE, 5)
        assert not found(traces, revised.out)
    shutil.rmtree(run.out)
    assert curate(source, revised.out, NO_MODELS | {"caption": OFF}, overwrite=True).report.kept == 5
    assert not found(traces, revised.out)


def test_mirrored_cropped_and_padded_copies_stay_out_and_other_photos_get_in(tmp_path, photos):
    def given(images):
        return [
            {"key": key, "image": encode(one), "caption": "An astronaut in her suit"} for key, one in images.items()
        ]

    photo, rng = photos[0], Random(0)
    first = curate(given({"first": photo}), tmp_path / "a/first", SHARED, collection="all")
    first.remove(key="first")
    copies = {name: opened(EDITS[name](photo, rng)) for name in ("mirrored", "trimmed", "cropped+mirrored+shrunk")}
    copies["padded"] = opened(as_downloaded(encode(photo.crop((0, 40, photo.width, photo.height - 40)))))
    source = given(copies | {f"other {at}": other for at, other in enumerate(photos[1:])})
    against = SHARED | {"dedup": SHARED["dedup"] | {"against": ["all"]}}
    assert removed(curate(source, tmp_path / "b/against", against)) == set(copies)
    assert removed(curate(source, tmp_path / "b/later", SHARED, collection="all")) == set(copies)


@pytest.fixture(params=[2, 1000])
def rows_at_once(request, monkeypatch):
    monkeypatch.setattr(resemblance, "_ROWS_AT_ONCE", request.param)


@pytest.mark.usefixtures("rows_at_once")
def test_a_page_stays_out_resized_but_does_not_take_its_template_with_it():
    page = row(small_print(1))
    marks = marks_of(pa.Table.from_pylist([page], MEASURED))

    def taken(files):
        table = pa.Table.from_pylist(list(map(row, files)), MEASURED)
        return resembling(marks, RowReader.of(table)).tolist()

    assert taken([picture(1), resized(page["file"], (page["width"] * 3 // 4, page["height"] * 3 // 4), 90)]) == [1]
    assert taken([small_print(figure) for figure in range(2, 8)]) == []


@pytest.mark.usefixtures("rows_at_once")
def test_a_code_finds_a_crop_among_many_images(photos):
    vectors = np.random.default_rng(0).standard_normal((40, 512)).astype(np.float16)
    gone, crop = row(photos[0], embedding=vectors[0].tobytes()), row(EDITS["trimmed"](photos[0], Random(0)))
    marks = marks_of(pa.Table.from_pylist([gone], MEASURED))
    hashes = [marks[name][0].as_py() for name in ("phash", "mirrored_phash")]
    others = [row(picture(1), embedding=vectors[at].tobytes(), phash=hashes[at % 2]) for at in range(1, 40)]
    table = pa.Table.from_pylist([*others, crop | {"embedding": gone["embedding"]}], MEASURED)
    assert resembling(marks, RowReader.of(table)).tolist() == [39]
    assert not len(resembling(marks, RowReader.of(table), by_embedding=False))


def test_a_large_job_keeps_it_out_without_holding_every_row(tmp_path, monkeypatch):
    first = curate(rows(), tmp_path / "first", SHARED, collection="all")
    traces, held, sheet = traces_of(first.out), [], stretch.Sheet
    first.remove(key="k1")
    monkeypatch.setattr(stretch, "Sheet", lambda *tables: held.append(len(tables[0])) or sheet(*tables))
    source = [*pairs(7, 20), *rows()[6:], *pairs(3, 30)]
    later = curate(source, tmp_path / "later", SHARED, collection="all", chunk_size=2, part_size=5)
    assert (removed(later), later.report.kept, max(held)) == (GONE - {"k1"}, 10, 5)
    assert not found(traces, later.out)
    with tarfile.open(next(Path(later.out).glob("shards/*.tar"))) as shard:
        images = [shard.extractfile(member).read() for member in shard if member.name.endswith(".jpg")]
    assert images == [one["image"] for one in [*source[:7], *source[-3:]]]


def test_a_new_copy_that_a_later_job_drops_unopened_is_not_kept_in_its_ledger(tmp_path):
    curate(pairs(2), tmp_path / "first", SHARED, collection="all").remove(key="k1")
    files = {"copy": resized(picture(1), (236, 216)), "other": picture(7), "broken": b"no"}
    source = [*pairs(1, 9), *({"key": key, "image": file, "caption": ""} for key, file in files.items())]
    later = curate(source, tmp_path / "later", SHARED, collection="all")
    assert later.verdicts["reason"].to_pylist() == [None, "removed", "missing", "missing"]
    assert not found({"copy": files["copy"][-200:]}, later.out)
    assert found({"other": files["other"][-200:]}, later.out)


def test_a_takedown_does_not_hold_every_row_of_another_run(tmp_path, monkeypatch):
    large, asked = curate(pairs(12), tmp_path / "large", NO_MODELS, part_size=4), curate(pairs(2), tmp_path / "asked")
    held, sheet = [], stretch.Sheet
    monkeypatch.setattr(stretch, "Sheet", lambda *tables: held.append(len(tables[0])) or sheet(*tables))
    assert [(one.folder, one.keys) for one in asked.remove(key="k1").holders] == [(large.out, ["k1"])]
    assert max(held) == 4


def test_a_revision_of_an_earlier_revision_keeps_it_out(tmp_path):
    first = curate(pairs(3), tmp_path / "first")
    second = first.revise(tmp_path / "second", progress=False)
    first.remove(key="k1")
    assert removed(second.revise(tmp_path / "third", progress=False)) == {"k1"}


def test_a_url_is_known_again_in_a_column_and_an_error_page_is_no_copy(tmp_path):
    urls = [f"https://photos.example/{at}.jpg" for at in range(3)]
    given = [one | {"image": b"<html>Try later</html>", "url": url} for one, url in zip(pairs(2), urls, strict=False)]
    options = {"recipe": SHARED, "collection": "all", "columns": {"image": "image"}}
    first = curate([*given, *pairs(1, 9)], tmp_path / "first", **options)
    assert [pair.key for pair in first.remove(url=urls[0]).pairs] == ["k0"]
    again = [one | {"url": url} for one, url in zip(pairs(3), urls, strict=True)]
    assert removed(curate(again, tmp_path / "later", **options)) == {"k0"}


def test_a_run_that_lacks_the_image_names_the_one_that_has_it(tmp_path):
    holder = curate(pairs(2), tmp_path / "a/holder", SHARED, collection="all")
    asked = curate(pairs(1, 9), tmp_path / "b/asked", SHARED, collection="all")
    before, removal = contents(tmp_path), asked.remove(image=resized(picture(1), (200, 180)))
    assert (removal.unmatched, [(one.folder, one.keys) for one in removal.holders]) == (
        ["image 1"],
        [(holder.out, ["k1"])],
    )
    assert contents(tmp_path) == before


def test_a_collection_that_has_moved_must_be_named(tmp_path, monkeypatch):
    run = curate(pairs(2), tmp_path / "out", SHARED, collection="all")
    (tmp_path / "data").rename(tmp_path / "moved")
    monkeypatch.delenv("PAIRSIEVE_DATA_DIR")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    with pytest.raises(Conflict, match="'all' is not in"):
        run.remove(key="k0")
    assert run.remove(key="k0", data_dir=tmp_path / "moved").in_collection == 1
    assert "is not touched" in run.remove(key="k1", data_dir=tmp_path / "none").notes[1]
    assert not (tmp_path / "data").exists() and not (tmp_path / "none").exists()


def test_a_decision_does_not_keep_a_copy_that_was_never_opened_and_its_caption_goes(tmp_path):
    (decisions := tmp_path / "keep.csv").write_text("key,action,caption\nunopened,keep,Zanzibar zeppelins by hand\n")
    first = curate(pairs(2), tmp_path / "first", SHARED, collection="all")
    first.remove(key="k1")
    later = curate(rows()[-1:] + pairs(1, 9), tmp_path / "later", SHARED, collection="all", decisions=decisions)
    assert (removed(later), later.report.kept) == ({"unopened"}, 1)
    assert not found(traces_of(later.out), later.out)


def test_a_revision_that_runs_meanwhile_decides_again(tmp_path, monkeypatch):
    parent = curate(rows(), tmp_path / "parent")
    traces, report = traces_of(parent.out), task_runner._STEPS["report"]

    def after_a_takedown(task, *arguments):
        if not Path(parent.out, "ledger/removed").exists():
            assert "has not finished" in command("remove", parent.out, "--key", "k1").stdout
        return report(task, *arguments)

    monkeypatch.setitem(task_runner._STEPS, "report", after_a_takedown)
    revised = parent.revise(tmp_path / "revised", progress=False)
    assert removed(revised) == GONE and not found(traces, revised.out)


def test_jobs_and_a_collection_that_the_release_wrote(tmp_path):
    with tarfile.open(ROOT / "tests/released/format-1.tar.gz") as archive:
        archive.extractall(data := tmp_path / "data", filter="data")
    for job in sorted((data / "jobs").iterdir()):
        (key,) = (verdict["key"] for verdict in verdicts_in(job) if verdict["kept"])
        traces, run = traces_of(job, {key}), pairsieve.open(job)
        assert found(traces, job)
        removal = run.remove(key=key)
        assert removal.in_collection == (removal.collection == "photos")
        assert not found(traces, job, *[data / "collections"] * removal.in_collection)
        assert (run.report.kept, run.report.funnel[0].reasons) == (0, {"removed": 1})

"""A source of many files gives the ledger that one task would write, in whatever order its tasks run."""

import gzip
import os
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import pyarrow as pa
import pytest

from pairsieve import sources
from pairsieve.errors import Conflict, TooLarge
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import resolve
from pairsieve.storage.folder import Folder
from pairsieve_worker.steps.landmarks import Landmarks
from pairsieve_worker.steps.plan import plan
from pairsieve_worker.steps.planning import relay
from pairsieve_worker.steps.planning.parked import park, parked
from pairsieve_worker.steps.task import Stopped
from tests.sources.forms import as_jsonl, as_parquet, write_folder, write_tar
from tests.sources.reading import JPEG

ROWS = [3, 0, 25, 1, 1, 300, 6, 0, 14, 2, 7, 0]  # of each file; a chunk has 7
HERE = SimpleNamespace(processes=SimpleNamespace(call=lambda function, *arguments: function(*arguments)))


class Job:
    """Stands in for the board and the workers."""

    def __init__(self, source, out, recipe=None, **options):
        named = {"id": "a", "lineage": "a", "created_at": datetime.now(UTC), "source": str(source), "changes": {}}
        usual = {"access": Access(), "limits": Limits(), "chunk_size": 7}
        self.spec = JobSpec(**named, recipe=resolve(recipe or {}), **usual | options)
        self.ledger = Ledger(Folder.at(out))
        self.ledger.spec, self.scratch = self.spec, self.ledger.scratch
        self.store = SimpleNamespace(board=SimpleNamespace(files_at_once=lambda: 4))
        self.calls_left = None

    def checkpoint(self):
        if self.calls_left is not None:
            self.calls_left -= 1
            if self.calls_left < 0:
                raise Stopped

    def note_pace(self, rows):
        pass

    def announce(self, add=(), **fields):
        self.checkpoint()
        self.fields |= fields
        for name in (name for name in add if name not in self.seen):
            self.seen.append(name)
            if name.startswith("plan"):
                self.pending.append(name)
            elif name.startswith("measure"):
                assert self.ledger.files.has(self.ledger.rows(int(name.partition(":")[2])))

    def run(self, seed=0):
        self.pending, self.seen, self.fields, rng = ["plan"], [], {}, random.Random(seed)
        while self.pending:
            outcome = plan(self, HERE, *self.pending.pop(rng.randrange(len(self.pending))).split(":")[1:])
            self.announce(outcome.add, **outcome.set)
            self.announce([] if self.pending else [self.fields["then"]])
        return self

    def result(self):
        files = self.ledger.files
        tables = {name: files.read_table(name) for name in files.walk("rows")}
        return self.ledger.read_plan(), tables, files.walk()

    @property
    def measured(self):
        return [name for name in self.seen if name.startswith("measure")]


def records(file, count):
    """The type of `mixed` and the columns differ by file, so that a chunk's depend on where it ends."""
    mixed = [1, 0.5, "text", [1], {"a": 1}][file % 5]
    return [
        {"image": f"https://example.test/{file}/{row}.jpg", "caption": f"{file} {row}", "mixed": mixed}
        | {f"own{file % 3}": row}
        | ({"key": f"k{file}-{row}"} if file % 2 else {})
        for row in range(count)
    ]


def members(file, count):
    return [
        (f"{file}-{row}.{suffix}", data)
        for row in range(count)
        for suffix, data in {"jpg": JPEG + b"%d %d" % (file, row), "txt": b"A caption"}.items()
    ]


def write_source(folder, form):
    folder.mkdir()
    for file, count in enumerate(ROWS):
        name = f"{file:02d}"
        if form == "jsonl":
            write_folder(folder, [(f"{name}.jsonl.gz", gzip.compress(as_jsonl(records(file, count))))])
        elif form == "parquet":
            write_folder(folder, [(f"{name}.parquet", as_parquet(records(file, count or 1)))])
        else:
            write_tar(folder / f"{name}.{'tgz' if form == 'tgz' else 'tar'}", members(file, count or 1))
        if form == "img2dataset":
            log = [{"key": name, "url": "https://example.test/", "status": "failed", "error_message": "404"}]
            write_folder(folder, [(f"{name}.parquet", as_parquet(log))])
    return folder


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def divide(monkeypatch):
    """From then on, each file is a group."""
    return lambda: monkeypatch.setattr(relay, "_GROUP_BYTES", 1)


@pytest.fixture
def reads(monkeypatch):
    """How often a task has read each file."""
    counts, part_at = Counter(), sources.part_at

    def counted(address, *settings):
        counts[int(address.name.rpartition("/")[2][:2])] += 1
        return part_at(address, *settings)

    monkeypatch.setattr(sources, "part_at", counted)
    return counts


@pytest.mark.parametrize(
    ("form", "options"),
    [
        *((form, {}) for form in ("jsonl", "parquet", "tar", "img2dataset")),
        ("tgz", {"chunk_size": None}),
        *(("jsonl", {"limit": limit}) for limit in (28, 100, 9999)),
    ],
)
def test_any_order_of_tasks_gives_the_ledger_of_one_task(tmp_path, divide, form, options):
    source = write_source(tmp_path / "in", form)
    whole = Job(source, tmp_path / "whole", **options).run()
    assert not any(name.startswith("plan") for name in whole.seen)
    divide()
    for seed in range(3):
        job = Job(source, tmp_path / str(seed), **options).run(seed)
        assert "plan:files:1" in job.seen
        assert job.result() == whole.result()
        assert sorted(job.measured) == sorted(whole.measured)
        assert job.fields["total:measure"] == whole.fields["total:measure"]
        assert not job.scratch.walk()


def test_each_file_is_read_once_and_measuring_starts_before_the_last(tmp_path, divide, reads):
    divide()
    job = Job(write_source(tmp_path / "in", "jsonl"), tmp_path / "out").run()
    assert reads == dict.fromkeys(range(len(ROWS)), 1)
    assert any(name.endswith(":cut") for name in job.seen)
    assert job.seen.index("measure:0") < job.seen.index("plan:files:11")


@pytest.mark.parametrize(("limit", "files"), [(3, 1), (4, 3), (28, 3), (29, 4)])
def test_a_limit_reads_only_the_files_that_it_needs(tmp_path, divide, reads, limit, files):
    divide()
    job = Job(write_source(tmp_path / "in", "jsonl"), tmp_path / "out", limit=limit).run()
    assert (sum(job.ledger.read_plan().chunks), sorted(reads)) == (limit, list(range(files)))


@pytest.mark.parametrize("keeps_scratch", [True, False])
def test_a_job_that_is_stopped_anywhere_goes_on_without_its_finished_files(tmp_path, divide, reads, keeps_scratch):
    source = write_source(tmp_path / "in", "tgz")
    wanted = Job(source, tmp_path / "whole", chunk_size=20).run().result()
    chunks = [{int(key.split("-")[0]) for key in rows["key"].to_pylist()} for rows in wanted[1].values()]
    divide()
    for calls in range(3, 80, 7):
        job = Job(source, tmp_path / str(calls), chunk_size=20)
        job.calls_left = calls
        with suppress(Stopped):
            job.run(calls)
        finished = {file for file in range(len(ROWS)) if relay.Relay(job).is_done(file)}
        if keeps_scratch:
            finished |= {int(name.split("rows-")[1][:-4]) for name in job.scratch.walk() if "/rows-" in name}
        else:  # a chunk that an unfinished file has rows in needs its other files too
            job.ledger.remove_scratch()
            finished -= set().union(*(files for files in chunks if not files <= finished))
        job.calls_left = None
        reads.clear()
        assert job.run().result() == wanted
        assert not finished & set(reads)
        assert len(job.measured) == len(wanted[0].chunks)


def test_rows_are_read_again_into_their_earlier_chunks_under_another_limit(tmp_path, divide):
    source = write_source(tmp_path / "in", "jsonl")
    wanted = Job(source, tmp_path / "whole").run().result()
    divide()
    strict = Job(source, tmp_path / "out", limits=Limits(caption_chars=3)).run()
    assert strict.result()[1] != wanted[1]
    assert Job(source, tmp_path / "out", chunk_size=50).run(1).result() == wanted


def test_a_file_that_gives_other_rows_the_second_time_is_noticed(tmp_path, divide):
    source = write_source(tmp_path / "in", "jsonl")
    divide()
    job = Job(source, tmp_path / "out").run()
    job.ledger.files.remove("source.json")
    write_folder(source, [("08.jsonl.gz", gzip.compress(as_jsonl(records(8, 15))))])
    with pytest.raises(Conflict, match="gives other rows"):
        Job(source, tmp_path / "out", limits=Limits(caption_chars=99)).run()


def test_one_file_of_many_that_unpacks_too_far_fails_the_job(tmp_path, divide):
    divide()
    source = write_source(tmp_path / "in", "jsonl")
    with pytest.raises(TooLarge, match=r"05\.jsonl\.gz unpacks to more than 10,000 bytes"):
        Job(source, tmp_path / "out", limits=Limits(unpacked_bytes=10_000)).run()


def test_a_chunk_keeps_the_witnesses_that_earlier_files_found(tmp_path, divide):
    write_folder(tmp_path, [("images/there.jpg", JPEG)])
    lists = [as_jsonl([{"image": str(tmp_path / f"images/{name}.jpg")}] * 7) for name in ["there", *"abcdef"]]
    source = write_folder(tmp_path / "in", [(f"{file}.jsonl", data) for file, data in enumerate(lists)])
    divide()
    for seed in range(3):
        files = Job(source, tmp_path / str(seed)).run(seed).ledger.files
        with files.parquet(Ledger.rows(6)) as parquet:
            assert set(files.notes(parquet)["witnesses"][str(tmp_path / "images")]) == {f"{tmp_path}/images/there.jpg"}


def test_the_rows_of_tiny_files_are_parked_together_while_their_types_agree(tmp_path):
    tables = [pa.table({"value": [value]}) for value in (1, 2, 3, 0.5, 1.5, 4)]
    park(Folder.at(tmp_path), "rows.zip", tables, Landmarks)
    with parked(Folder.at(tmp_path), "rows.zip") as rows:
        assert list(rows.tables(skip=1)) == [pa.table({"value": values}) for values in ([2, 3], [0.5, 1.5], [4])]


def test_small_files_share_a_task():
    def sizes(place, *files):
        return list(map(len, relay.in_groups(sources.Address(place, "", size, False) for size in files)))

    assert sizes("/local", *[100] * 600) == [256, 256, 88]
    assert sizes("s3://remote", *[100] * 20) == [8, 8, 4]
    assert sizes("/local", 100, 10**9, 10**9, 100, 100) == [1, 1, 1, 2]


@pytest.mark.parametrize("is_divided", [False, True])
def test_a_source_that_may_be_too_large_is_counted_before_anything_is_measured(tmp_path, divide, is_divided):
    files = [(f"{file}.jsonl", as_jsonl(records(0, 30))) for file in range(6)]
    source, recipe = write_folder(tmp_path / "in", files), {"dedup": {"method": "hash"}}
    if is_divided:
        divide()
    job = Job(source, tmp_path / "out", recipe, limits=Limits(undivided_rows=170))
    with pytest.raises(TooLarge, match=r"one with dedup\.method=hash may have 170"):
        job.run()
    assert not job.measured
    assert len(Job(source, tmp_path / "out", recipe, limits=Limits(undivided_rows=180)).run().measured) == 26


def test_a_source_whose_estimate_is_far_too_low_fails_once_it_passes_the_limit(tmp_path, divide, reads):
    files = [("00.jsonl", as_jsonl([{"caption": "long " * 9000}]))]
    files += [(f"{file:02d}.jsonl", as_jsonl(records(0, 30))) for file in range(1, 20)]
    divide()
    job = Job(write_folder(tmp_path / "in", files), tmp_path / "out", limits=Limits(job_rows=40))
    with pytest.raises(TooLarge, match=r"at least \d\d rows, and one job may have 40\."):
        job.run()
    assert 0 < len(job.measured) < 6
    assert len(reads) < 8

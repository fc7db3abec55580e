"""A source of many files on real workers, and the limits on a job's rows."""

import pytest

from pairsieve.errors import JobFailed, TooLarge
from tests.harness import pairs, wait_for
from tests.image_server import ImageServer
from tests.operations.cluster import RECIPE, measured, result, scratch
from tests.sources.forms import as_jsonl, as_parquet, write_folder, write_tar

TARS = 40  # five tasks' worth on the web, and one's on a disk
TEXT_ONLY = {"load": {"enabled": False}}
SPLITS = TEXT_ONLY | {"export": {"splits": {"test": 0.5}}}
ROWS = [{"caption": f"A soft pattern of colours, number {number}"} for number in range(30)]


@pytest.fixture(scope="module")
def tars(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tars")
    for number in range(TARS):
        members = [
            (f"{pair['key']}.{suffix}", data)
            for pair in pairs(1 + number % 2, 2 * number)
            for suffix, data in {"jpg": pair["image"], "txt": pair["caption"].encode()}.items()
        ]
        write_tar(folder / f"{number:02d}.tar", members)
    return folder


@pytest.fixture
def web(tars):
    with ImageServer({file.name: file.read_bytes() for file in tars.iterdir()}) as server:
        yield server


def test_a_kill_while_files_are_read_costs_only_the_unfinished_ones(cluster, traps, tars, web):
    trap, job = traps.before("/rows-3.zip"), cluster.submit(web.url(f"files/{{00..{TARS - 1}}}.tar"))
    home = cluster.home(job)
    trap.wait()
    wait_for(lambda: len(measured(home)) == 4 and list(home.glob(".scratch/planning/*/rows-4.zip")))
    cluster.kill_worker()
    web.hits.clear()
    cluster.repair()
    cluster.wait(job)

    assert sorted(web.hits) == [f"files/{number}.tar" for number in range(24, 32)]
    assert result(home) == result(cluster.home(cluster.wait(cluster.submit(tars, RECIPE))))
    assert not scratch(home)
    assert not (home / "ledger/planning").exists()


def test_a_damaged_file_fails_the_job_by_its_name_and_leaves_no_rows_in_scratch(cluster, web):
    web.files["20.tar"] = web.files["20.tar"][:1000]
    job = cluster.submit(web.url(f"files/{{00..{TARS - 1}}}.tar"))
    with pytest.raises(JobFailed, match=r"20\.tar is truncated or damaged"):
        cluster.wait(job)
    wait_for(lambda: not scratch(cluster.home(job)))


@pytest.fixture(scope="module")
def standing_small(standing_cluster):
    standing_cluster.repair()
    return standing_cluster.start_api("few-rows", limits__job_rows=25, limits__undivided_rows=20)


@pytest.fixture
def small(cluster, standing_small):
    return standing_small


def test_job_rows(small, tmp_path):
    source = write_folder(tmp_path, [("a.parquet", as_parquet(ROWS[:1])), ("b.parquet", as_parquet(ROWS[1:]))])
    refusal = small.http.post("/v1/jobs", json={"source": source, "recipe": TEXT_ONLY})
    assert refusal.status_code == 413
    assert "has 30 rows, and one job may have 25." in refusal.json()["detail"]
    with pytest.raises(TooLarge, match="has 30 rows"):
        small.client.submit(source, TEXT_ONLY, upload=True)
    assert small.curate(source, TEXT_ONLY, limit=25).input == 25
    notes = small.client.report(small.curate(source, TEXT_ONLY, sample=10)).full_run.notes
    assert notes[0].startswith("The full run would be refused. The job has 30 rows")


def test_undivided_rows(cluster, small, tmp_path):
    source = write_folder(tmp_path, [("rows.jsonl", as_jsonl(ROWS[:24]))])
    whole = small.curate(source, TEXT_ONLY)
    with pytest.raises(TooLarge, match=r"has 24 rows, and one with export\.splits may have 20"):
        small.client.revise(whole, SPLITS)

    job = small.client.submit(source, SPLITS, upload=False)
    with pytest.raises(JobFailed, match="PAIRSIEVE_LIMITS__UNDIVIDED_ROWS"):
        small.client.wait(job)
    assert not measured(cluster.home(job))
    assert cluster.wait(cluster.api.client.resume(job)).input == 24

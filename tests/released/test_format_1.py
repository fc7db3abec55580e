"""Jobs and a collection as the release wrote them (see make.py)."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.harness import EXAMPLES, OFF, Server, run, verdicts_in
from tests.released.make import CAPTIONS


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(folder / "data", filter="data")
    with Server(folder) as server:
        yield server


@pytest.fixture(scope="module")
def jobs(server):
    """The job of photos, which is in the collection, and the job of URLs, whose server is gone."""
    urls, photos = server.client.jobs()
    return photos, urls


def reasons(verdicts):
    return [verdict["reason"] for verdict in verdicts]


def test_its_jobs_open_whole(server, jobs, tmp_path):
    photos, urls = jobs
    assert reasons(server.verdicts(photos)) == ["truncated", None, "blocky"]
    assert reasons(server.verdicts(urls)) == [None, "too_small", "http_404"]
    assert server.client.report(photos).kept == 1
    assert (server.client.download(urls, tmp_path) / "shards/00000.tar").exists()
    assert server.http.get(f"/jobs/{photos.id}").is_success


def test_a_revision_takes_its_downloads_from_the_ledger(server, jobs, tmp_path):
    run("revise", server.folder(jobs[1]), "--out", tmp_path / "out", "--set", "size.min_side=100")
    assert reasons(verdicts_in(tmp_path / "out")) == [None, None, "http_404"]
    assert json.loads((tmp_path / "out/report.json").read_text())["revision"]["newly_kept"] == {"size": 1}


def test_its_run_is_not_revised_into_another_data_directory(server, jobs, tmp_path):
    done = run("revise", server.folder(jobs[0]), "--out", tmp_path / "out", code=1, data_dir=tmp_path / "other")
    assert "--data-dir" in done.stderr and not (tmp_path / "other/collections").exists()


def test_a_pair_is_scored_as_its_job_scored_it(server, jobs):
    score = server.client.score(EXAMPLES / "images/00005.jpg", CAPTIONS["00005"], job=jobs[0])
    assert score.clip_score == pytest.approx(server.verdicts(jobs[0])[1]["clip_score"], abs=0.01)


def test_its_collection_is_read_and_joined_and_its_job_revised(server, jobs):
    client, photos = server.client, jobs[0]
    pairs = [
        {"image": EXAMPLES / "images/00005.jpg", "caption": CAPTIONS["00005"]},
        {"image": EXAMPLES / "more/astronaut.jpg", "caption": (EXAMPLES / "more/astronaut.txt").read_text()},
    ]
    copy, new = server.verdicts(server.curate(pairs, {"recaption": OFF}, collection="photos"))
    assert (copy["duplicate_of"], copy["duplicate_of_job"], new["kept"]) == ("00005", photos.id, True)
    stored = server.folder(photos).parents[1] / "collections/photos/members" / photos.id
    assert sorted(file.name.partition(".")[2] for file in stored.iterdir()) == ["arrow", "index.arrow", "parquet"]

    revision = client.wait(client.revise(photos, {"aesthetic": {"checks": False, "min_score": 0}}))
    assert reasons(server.verdicts(revision)) == ["truncated", None, None]
    assert server.verdicts(revision)[1]["clip_score"] == pytest.approx(
        server.verdicts(photos)[1]["clip_score"], abs=0.01
    )
    (collection,) = client.collections()
    assert (collection.pairs, collection.model) == (3, "ViT-B-16-SigLIP (webli)")

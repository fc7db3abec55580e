"""Workers and commands that have another version or storage than the service, or than the run that they go on with."""

import json

import pytest

from pairsieve.errors import Unavailable
from pairsieve.jobs.redis.presence import Presence, WorkerInfo
from tests.harness import NO_MODELS, Server, flags, pairs, redis_server, run, verdicts_in, wait_for, write_manifest

COLLECTING = [*flags(NO_MODELS), "--set", "dedup.use_embeddings=false", "--collection", "crawl"]


def test_a_worker_with_another_data_directory_is_refused(cluster, tmp_path):
    done = run("worker", "--redis-url", cluster.redis_url, "--data-dir", tmp_path, code=1)
    assert f"Give it the service's: --data-dir {cluster.data}" in done.stderr


@pytest.mark.parametrize(
    ("differs", "message"), [("version", "Install the same on both"), ("storage", "Mount the same one")]
)
def test_a_running_worker_stops_for_a_service_of_another_version_or_disk(cluster, differs, message):
    announced = cluster.redis.get("pairsieve:service")
    cluster.redis.set("pairsieve:service", json.dumps(json.loads(announced) | {differs: "another"}))
    try:
        assert cluster.worker.popen.wait(60) == 1
    finally:
        cluster.redis.delete("pairsieve:service")
    assert message in cluster.worker.log.read_text()
    wait_for(lambda: cluster.redis.get("pairsieve:service") == announced)


def test_a_service_with_its_own_worker_takes_over_the_redis_of_one_with_other_storage(tmp_path):
    with redis_server(tmp_path) as (url, _):
        for name in ("first", "second"):
            with Server(tmp_path / name, redis_url=url, workers=1) as server:
                assert server.curate(pairs(1)).kept == 1


def test_no_job_is_accepted_beside_a_worker_too_old_to_compare_itself(cluster, manifest):
    presence = Presence(cluster.redis)
    presence.announce(WorkerInfo(name="left-over", threads=3))
    try:
        with pytest.raises(Unavailable, match="left-over runs an older pairsieve"):
            cluster.submit(manifest)
    finally:
        presence.leave("left-over")


def test_a_command_on_the_services_workers_uses_its_own_collections(cluster, tmp_path):
    manifest, own = write_manifest(tmp_path, pairs(2)), {"data_dir": tmp_path / "data", "redis_url": cluster.redis_url}
    run("curate", manifest, "--out", tmp_path / "out", *COLLECTING, **own)
    assert "crawl: 2 pairs" in run("collections", **own).stdout
    assert not (cluster.data / "collections/crawl").exists()


def test_a_revision_stays_in_the_collection_of_its_run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "default"))
    for name, rows in [("first", pairs(1)), ("second", pairs(2))]:
        source = write_manifest(tmp_path / f"{name}-source", rows)
        run("curate", source, "--out", tmp_path / name, *COLLECTING, "--data-dir", tmp_path / "data")
    run("revise", tmp_path / "second", "--out", tmp_path / "revised")
    assert [verdict["reason"] for verdict in verdicts_in(tmp_path / "revised")] == ["in_collection", None]
    assert not (tmp_path / "default").exists()

    elsewhere = ["revise", tmp_path / "second", "--out", tmp_path / "moved", "--data-dir", tmp_path / "other"]
    assert f"that it was made with ({tmp_path / 'data'})" in run(*elsewhere, code=1).stderr
    assert "Kept 2 of 2" in run(*elsewhere, "--start-collection").stdout

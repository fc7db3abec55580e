"""The worker inside the caller's process, from one call to the next."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

import pairsieve
from pairsieve.library.hosting import HOST
from tests.harness import NO_MODELS, pairs, write_manifest


def ours():
    return {
        one.pid for one in psutil.Process().children() if "valkey" in one.name() or "fork_server" in str(one.cmdline())
    }


def test_later_calls_use_what_the_first_started_whatever_redis_is_named(manifest, tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRSIEVE_REDIS_URL", f"unix://{tmp_path}/absent.sock")
    pairsieve.curate(manifest, tmp_path / "first", NO_MODELS)
    started, models = ours(), HOST._worker._runner.resources.model_cache
    pairsieve.curate(manifest, tmp_path / "second", NO_MODELS, data_dir=tmp_path / "other")
    assert len(started) >= 2
    assert ours() == started
    assert HOST._worker._runner.resources.model_cache is models
    pairsieve.curate(manifest, tmp_path / "third", NO_MODELS, exact=True)
    assert HOST._worker._runner.resources.model_cache.settings.exact


def test_each_call_has_its_own_data_directory(manifest, tmp_path):
    recipe = NO_MODELS | {"dedup": {"method": "exact", "use_embeddings": False}}
    curate = partial(pairsieve.curate, manifest, recipe=recipe, collection="all")
    assert curate(tmp_path / "a", data_dir=tmp_path / "one").report.kept == 4
    assert curate(tmp_path / "b", data_dir=tmp_path / "two").report.kept == 4
    with pytest.raises(pairsieve.CheckFailed, match="in_collection"):
        curate(tmp_path / "c", data_dir=tmp_path / "one")


def test_calls_follow_the_working_directory(tmp_path, monkeypatch):
    runs = []
    for start in (0, 10):
        monkeypatch.chdir(write_manifest(tmp_path / str(start), pairs(1, start)).parent)
        runs.append(pairsieve.curate("manifest.jsonl", "out", NO_MODELS))
        assert HOST._worker._runner.resources.processes.call(os.getcwd) == str(tmp_path / str(start))
    assert [run.verdicts["key"].to_pylist() for run in runs] == [["k0"], ["k10"]]


def test_a_url_is_curated_under_a_running_event_loop(manifest, tmp_path):
    async def main(url):
        return pairsieve.curate(url, tmp_path / "out", NO_MODELS, allow_host=["127.0.0.1"])

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            run = asyncio.run(main(f"http://127.0.0.1:{server.server_port}/manifest.jsonl"))
        finally:
            server.shutdown()
    assert run.report.kept == 4


def test_threads_may_call_at_once(tmp_path):
    with ThreadPoolExecutor(3) as threads:
        runs = threads.map(lambda count: pairsieve.curate(pairs(count), tmp_path / str(count), NO_MODELS), [1, 2, 3])
        assert [run.report.kept for run in runs] == [1, 2, 3]


def test_an_interrupted_call_stops_its_work_and_the_same_call_resumes(tmp_path, monkeypatch):
    table, seen, out = pairs(60), tmp_path / "seen", tmp_path / "out"

    def note(batch):
        with seen.open("a") as file:
            print(*batch.column("key"), file=file)
        return [True] * len(batch)

    def interrupt(job):
        if job.progress.done >= 6:
            raise KeyboardInterrupt

    call = partial(pairsieve.curate, table, out, NO_MODELS, stages=[pairsieve.Filter("noted", note)], chunk_size=1)
    with pytest.raises(KeyboardInterrupt, match="The same call goes on"):
        call(progress=interrupt)
    with HOST.turn():
        assert not HOST._worker._runner.store.board.active()
        measured = {f"k{int(part.stem)}" for part in (out / "ledger/measured").iterdir()}
        seen.unlink()
    assert 0 < len(measured) < 60
    assert call().report.kept == 60
    assert sorted(seen.read_text().split()) == sorted({pair["key"] for pair in table} - measured)

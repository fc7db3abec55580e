"""Workers that are killed, frozen or told to stop."""

import signal
import time

import pyarrow.parquet as pq

from tests.harness import Server, wait_for
from tests.operations.cluster import (
    CHUNK,
    RECAPTION,
    RECIPE,
    SECOND_CHUNK,
    hold_second_chunk,
    measured,
    result,
    scratch,
    signal_all,
)


def test_kill_in_every_step(cluster, traps, manifest):
    steps = {
        "plan": "ledger/rows/000002.parquet",
        "measure": "ledger/measured/000003.parquet",
        "recaption": "ledger/captions/",
        "decide": "verdicts.parquet",
        "export": "shards/00001.tar",
        "report": "report.json",
    }
    held = {step: traps.before(name) for step, name in steps.items()}
    job, finished = cluster.submit(manifest, RECAPTION), {}
    home = cluster.home(job)
    for step, name in steps.items():
        held[step].wait()
        cluster.kill_worker()
        assert not (home / name).is_file()
        assert all(pq.read_table(file) is not None for file in home.rglob("*.parquet"))
        parts = measured(home) | {f"ledger/captions/{file.name}" for file in home.glob("ledger/captions/*")}
        finished = {part: traps.written(home)[part] for part in parts} | finished
        cluster.repair()
    cluster.wait(job)

    assert len(finished) > 5
    assert {part: traps.written(home)[part] for part in finished} == finished
    assert result(home) == result(cluster.home(cluster.wait(cluster.submit(manifest, RECAPTION))))
    assert not scratch(home)


def test_kill_in_every_step_of_a_divided_job(cluster, traps, manifest):
    """It ends with the bytes of a job that one task decided."""
    files = ["/surveys/00002", "/agreed.json", "/cells/00001", "/links/00001", "/search.json", "/placeholders.arrow"]
    files += ["/dealt/00003", "/ruled/00001", "/gathered/00004", "verdicts.parquet"]
    held = {name: traps.before(name) for name in files}
    api = cluster.start_api("dividing", part_size=CHUNK)
    try:
        job = api.client.submit(manifest, RECAPTION, upload=False)
        while held:
            sprung = wait_for(lambda: [name for name, trap in held.items() if trap.has_sprung()])
            cluster.kill_worker()
            for name in sprung:
                del held[name]
            cluster.repair()
        home = cluster.home(cluster.wait(job))
    finally:
        api.kill()
    assert result(home) == result(cluster.home(cluster.wait(cluster.submit(manifest, RECAPTION))))
    assert not scratch(home)


def test_a_divided_job_whose_scratch_files_are_gone_decides_again(cluster, traps, manifest, undisturbed):
    """As when Redis comes back from an old snapshot while the job runs."""
    trap = traps.before("/placeholders.arrow")
    with cluster.start_api("dividing", part_size=CHUNK) as api:
        job = api.client.submit(manifest, RECIPE, upload=False)
        trap.wait()
        wait_for(lambda: next(cluster.home(job).glob(".scratch/rounds/*/cells/00000.arrow"), None)).unlink()
        trap.release()
        assert result(cluster.home(cluster.wait(job))) == undisturbed


def test_serve_restarts_its_only_worker_and_the_work_is_taken_up_in_30_s(traps, manifest, undisturbed, tmp_path):
    with traps.armed():
        server = Server(tmp_path, allow_path=manifest.parent, chunk_size=CHUNK)
    with server:
        first, job = traps.before(SECOND_CHUNK), server.client.submit(manifest, RECIPE, upload=False)
        first.wait()
        wait_for(lambda: len(measured(server.folder(job))) == 4)
        again = traps.before(SECOND_CHUNK)
        next(child for child in server.family() if child.cmdline()[-1] == "--with-parent").kill()
        killed = time.monotonic()
        again.wait()
        assert time.monotonic() - killed < 30
        again.release()
        server.client.wait(job, timeout=200)

    home = server.folder(job)
    assert result(home) == undisturbed
    assert [traps.written(home)[part] for part in sorted(measured(home))] == [1, 2, 1, 1, 1]


def test_a_worker_frozen_past_its_lease_wakes_and_changes_nothing(cluster, manifest, undisturbed):
    trap, job = hold_second_chunk(cluster, manifest)
    shard = cluster.traps.before("shards/00001.tar")
    signal_all(cluster.worker, signal.SIGSTOP)
    try:
        other = cluster.start_worker()
        shard.wait()
    finally:
        signal_all(cluster.worker, signal.SIGCONT)
    trap.release()
    log = cluster.folder / "worker.log"
    wait_for(lambda: log.read_text().count(f'"{job.id}", "task": "measure:1", "message": "Done') == 2)
    shard.release()
    cluster.wait(job)
    other.popen.terminate()
    other.popen.wait()

    assert result(cluster.home(job)) == undisturbed
    wait_for(lambda: not scratch(cluster.home(job)))


def test_sigterm_lets_a_running_chunk_finish(cluster, traps, manifest, undisturbed):
    trap, job = hold_second_chunk(cluster, manifest)
    cluster.worker.popen.terminate()
    wait_for(lambda: "Waiting for a worker" in (cluster.job(job).message or ""))
    trap.release()
    assert cluster.worker.popen.wait(60) == 0
    assert SECOND_CHUNK in measured(cluster.home(job))
    assert not (cluster.home(job) / "verdicts.parquet").exists()

    cluster.repair()
    assert result(cluster.home(cluster.wait(job))) == undisturbed
    assert traps.written(cluster.home(job))[SECOND_CHUNK] == 1


def test_sigterm_hands_back_a_chunk_that_outlasts_the_drain(cluster, manifest, undisturbed):
    cluster.kill_worker()
    cluster.worker = cluster.start_worker(drain_seconds=0.5)
    _, job = hold_second_chunk(cluster, manifest)
    cluster.worker.popen.terminate()
    assert cluster.worker.popen.wait(15) == 0
    assert not cluster.redis.keys(f"pairsieve:job:{job.id}:lease:measure:1")

    cluster.repair()
    assert result(cluster.home(cluster.wait(job))) == undisturbed

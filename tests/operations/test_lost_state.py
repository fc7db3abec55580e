"""The API and Redis are killed, or Redis forgets."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from rq import Queue
from rq.serializers import JSONSerializer

from pairsieve.errors import Conflict
from pairsieve.jobs.redis.board import CHUNKS, STEPS, Board
from tests.harness import NO_MODELS, picture, wait_for
from tests.operations.cluster import RECIPE, hold_second_chunk, measured, result


def assert_undisturbed(cluster, job, undisturbed):
    home = cluster.home(cluster.wait(job))
    assert result(home) == undisturbed
    assert [cluster.traps.written(home)[part] for part in measured(home)] == [1] * 5


def test_kill_of_the_api(cluster, manifest, undisturbed):
    trap, job = hold_second_chunk(cluster, manifest)
    cluster.api.kill()
    trap.release()
    wait_for((cluster.home(job) / "report.json").exists)
    cluster.repair()
    assert_undisturbed(cluster, job, undisturbed)


@pytest.mark.parametrize("keeps_data", [True, False])
def test_restart_of_redis(cluster, manifest, undisturbed, keeps_data):
    trap, job = hold_second_chunk(cluster, manifest)
    cluster.redis.save() if keeps_data else (cluster.folder / "dump.rdb").unlink(missing_ok=True)
    cluster.redis_process.kill()
    assert cluster.api.http.get(f"/v1/jobs/{job.id}").status_code == 503
    assert cluster.api.http.get("/healthz").status_code == 200
    trap.release()
    wait_for(lambda: len(measured(cluster.home(job))) == 5)
    cluster.repair()
    assert_undisturbed(cluster, job, undisturbed)
    assert cluster.api.client.score(picture(1), "A soft pattern of colours", NO_MODELS).kept


def test_redis_comes_back_from_an_old_snapshot(cluster, traps, manifest, undisturbed):
    deleted = cluster.wait(cluster.submit(manifest))
    trap, exporting = traps.before("shards/00001.tar"), cluster.submit(manifest)
    trap.wait()
    cluster.redis.save()
    trap.release()
    finished = [cluster.wait(exporting), cluster.wait(cluster.submit(manifest))]
    wait_for(lambda: all((cluster.home(job) / "ledger/end.json").exists() for job in finished))
    cluster.api.client.delete(deleted)
    cluster.redis_process.kill()
    cluster.repair()

    jobs = cluster.api.client.jobs()
    assert jobs[:2] == finished[::-1]
    assert deleted.id not in [job.id for job in jobs]
    assert result(cluster.home(exporting)) == undisturbed


def test_finished_jobs_stay_readable_when_redis_loses_its_data(cluster, manifest):
    job = cluster.wait(cluster.submit(manifest))
    wait_for((cluster.home(job) / "ledger/end.json").exists)
    verdicts, jobs = cluster.api.verdicts(job), cluster.api.client.jobs()
    cluster.redis.flushall()
    assert cluster.job(job) == job
    assert cluster.api.verdicts(job) == verdicts
    assert cluster.api.client.jobs() == jobs


def test_queued_chunks_vanish_from_redis(cluster, traps, manifest, undisturbed):
    """The worker's three threads for chunks are held, so the last chunk stays queued."""
    held = [traps.before(f"ledger/measured/00000{chunk}") for chunk in (1, 2, 3)]
    job = cluster.submit(manifest)
    for trap in held:
        trap.wait()
    wait_for(lambda: cluster.redis.delete(f"rq:queue:{CHUNKS}"))
    for trap in held:
        trap.release()
    assert_undisturbed(cluster, job, undisturbed)


def test_a_stale_delivery_neither_runs_nor_takes_up_room(cluster):
    """After a cancel and a resume, RQ may still hold deliveries of tasks that have not been sent again yet."""
    board, tasks = Board(f"{cluster.redis_url}/1"), [f"measure:{chunk}" for chunk in range(9)]
    board.advance("job", add=tasks)
    assert not board.take("job", tasks[-1])
    assert board.advance("job", tasks[-1], done=True)
    for task in tasks[:-1]:
        assert board.take("job", task) == 1
        assert not board.take("job", task)
        assert board.advance("job", task, done=True)
    assert not board.redis.exists("pairsieve:job:job:sent")


def test_a_repeated_post_with_an_idempotency_key_makes_one_job(cluster, manifest, undisturbed):
    before = len(cluster.api.client.jobs(limit=1000))
    with ThreadPoolExecutor(6) as threads:
        jobs = list(threads.map(lambda _: cluster.submit(manifest, idempotency_key="once"), range(6)))
    assert len({job.id for job in jobs}) == 1
    assert_undisturbed(cluster, jobs[0], undisturbed)
    wait_for((cluster.home(jobs[0]) / "ledger/end.json").exists)

    cluster.redis.flushall()
    again = cluster.submit(manifest, idempotency_key="once")
    assert (again.id, again.state) == (jobs[0].id, "succeeded")
    assert len(cluster.api.client.jobs(limit=1000)) == before + 1
    with pytest.raises(Conflict, match="different request"):
        cluster.submit(manifest, RECIPE | {"size": {"min_side": 1}}, idempotency_key="once")


def test_a_repeated_upload_with_an_idempotency_key_makes_one_job(cluster, manifest):
    def upload(**options):
        return cluster.api.client.submit(manifest, RECIPE, idempotency_key="upload", **options)

    assert cluster.wait(upload()).id == upload().id
    with pytest.raises(Conflict, match="different request"):
        upload(limit=3)


def test_a_job_that_the_release_queued_goes_on(cluster, manifest, undisturbed):
    cluster.kill_worker()
    job, queue = cluster.submit(manifest), Queue(STEPS, cluster.redis, serializer=JSONSerializer)
    queue.empty()
    queue.enqueue_call("worker.runner.run_task", args=(job.id, "plan"), job_id=f"{job.id}-plan_0", timeout=-1)
    cluster.repair()
    assert result(cluster.home(cluster.wait(job))) == undisturbed

"""What Redis holds of each job: a hash with its state, folder and counters, and a list of all jobs by age."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from redis.exceptions import LockNotOwnedError

from pairsieve.jobs.redis.board import LEASE_SECONDS, Board
from pairsieve.jobs.redis.connection import run_id
from pairsieve.jobs.redis.keys import job_key
from pairsieve.schema.job import Job

_ALL = "pairsieve:jobs"
_RESTORED = "pairsieve:restored"
_ALONE = "pairsieve:alone"


class JobRecords:
    def __init__(self, board: Board) -> None:
        self._board, self._redis = board, board.redis

    def fields(self, job_id: str) -> dict[str, str]:
        """`job` is the `Job` as JSON, and `folder` its place. Tasks set the others."""
        return {name.decode(): value.decode() for name, value in self._redis.hgetall(job_key(job_id)).items()}

    def ids(self, offset: int = 0, limit: int | None = None) -> list[str]:
        """The newest first."""
        last = -1 if limit is None else offset + limit - 1
        return [job_id.decode() for job_id in self._redis.zrevrange(_ALL, offset, last)]

    def jobs(self, mentioning: str = "") -> list[Job]:
        """The newest first, as they were queued or have ended."""
        with self._redis.pipeline(transaction=False) as pipe:
            for job_id in self.ids():
                pipe.hget(job_key(job_id), "job")
            return [Job.model_validate_json(job) for job in pipe.execute() if job and mentioning.encode() in job]

    def count(self) -> int:
        return int(self._redis.zcard(_ALL))

    def register(self, job: Job, folder: str) -> bool:
        """False, and no change, if Redis knows the job and agrees on whether it has finished."""

        def register(pipe: Any) -> bool:
            known = pipe.hget(job_key(job.id), "job")
            if known and Job.model_validate_json(known).finished == job.finished:
                return False
            pipe.multi()
            pipe.delete(job_key(job.id))
            pipe.hset(job_key(job.id), mapping={"job": job.model_dump_json(), "folder": folder})
            if job.collection:
                pipe.hset(job_key(job.id), "collection", job.collection)
            pipe.zadd(_ALL, {job.id: job.created_at.timestamp()})
            (self._board.clear if job.finished else self._board.start)(pipe, job.id)
            return True

        return bool(self._redis.transaction(register, job_key(job.id), value_from_callable=True))

    def finish(self, job_id: str, finished: Callable[[], Job | None]) -> Job | None:
        """Store the job that `finished` returns, if any, and drop its tasks. A change meanwhile calls it again."""

        def finish(pipe: Any) -> Job | None:
            if job := finished():
                pipe.multi()
                pipe.hset(job_key(job_id), "job", job.model_dump_json())
                self._board.clear(pipe, job_id)
            return job

        job: Job | None = self._redis.transaction(finish, job_key(job_id), value_from_callable=True)
        return job

    @contextmanager
    def alone(self, job_id: str) -> Iterator[None]:
        """One such block at a time for a job. A holder that has died is waited for as long as a lease lasts."""
        with suppress(LockNotOwnedError), self._redis.lock(f"{_ALONE}:{job_id}", LEASE_SECONDS, sleep=0.01):
            yield

    def remove_leftovers(self, job_id: str) -> None:
        """The keys that tasks may have written after the job ended."""
        self._redis.delete(job_key(job_id, "partial"), job_key(job_id, "fetched"))

    def forget(self, job_id: str) -> None:
        with self._redis.pipeline() as pipe:
            self._board.clear(pipe, job_id)
            pipe.delete(job_key(job_id)).zrem(_ALL, job_id).execute()

    def after_restart(self, restore: Callable[[], None]) -> None:
        """Call `restore`, unless that has been done since Redis was last started or emptied."""
        run = run_id(self._redis)
        if self._redis.get(_RESTORED) != run.encode():
            restore()
            self._redis.set(_RESTORED, run)

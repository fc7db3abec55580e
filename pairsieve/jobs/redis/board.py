"""The tasks of running jobs, in Redis.

A task is named `step:argument:...` and stays in its job's `pending` set until a worker reports it done. RQ only
delivers it. A worker that runs one holds a short lease, so a task that is neither queued nor leased has been lost,
however that came about, and `sweep` sends it again.
"""

import json
import logging
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from rq import Queue
from rq.serializers import JSONSerializer

from pairsieve.jobs.redis import board_scripts
from pairsieve.jobs.redis.connection import connect
from pairsieve.jobs.redis.download_claims import DownloadClaims
from pairsieve.jobs.redis.keys import ACTIVE, job_key, lease_key
from pairsieve.jobs.redis.presence import Presence
from pairsieve.jobs.redis.totals import Totals

log = logging.getLogger(__name__)
LEASE_SECONDS = 10
# Each queue has threads of its own, so that a small job never waits behind a large one's chunks.
QUEUES = STEPS, FIRST_CHUNKS, CHUNKS = "pairsieve-steps", "pairsieve-first-chunks", "pairsieve-chunks"
READING = "reading"  # a field of a job, which is 1 while tasks read its files
_READERS = 4  # of a worker's threads for steps; the others stay free for small jobs
_TURNS = "pairsieve:turns"
_SWEEPING, _SUSPECTS = "pairsieve:sweeping", "pairsieve:suspects"
_PARTS = ("pending", "seen", "backlog", "sent", "partial", "aside", "fetched")


class Board:
    def __init__(self, redis_url: str) -> None:
        self.redis = connect(redis_url)
        self.presence = Presence(self.redis)
        self.totals = Totals(self.redis)
        self.downloads = DownloadClaims(self.redis)
        self._advance = self.redis.register_script(board_scripts.ADVANCE)
        self._take = self.redis.register_script(board_scripts.TAKE)
        self._queues = {name: Queue(name, self.redis, serializer=JSONSerializer) for name in QUEUES}

    def advance(
        self,
        job_id: str,
        by: str = "",
        *,
        add: Iterable[str] = (),
        set: Mapping[str, str | int] | None = None,
        count: Mapping[str, float] | None = None,
        done: bool = False,
        aside: bool = False,
    ) -> bool:
        """Change a job in one step on behalf of the task `by`; False, and no change, if that is no longer to do.

        The field `then` names the task that follows once nothing else is left. Only as many tasks are in RQ as the
        workers have threads, so that jobs take turns; a task that has stood `aside` does not count, and one that reads
        files goes at once (see `files_at_once`). In one collection, only one job at a time is between `decide` and its
        end, since a job that joins the collection makes the others decide and export again.
        """
        change = {"by": by, "add": list(add), "set": set or {}, "count": count or {}, "done": done}
        change |= {"aside": aside, "job": job_id, "window": self.presence.capacity() + 3}
        keys = [ACTIVE, _TURNS, job_key(job_id), *(job_key(job_id, part) for part in _PARTS)]
        send = self._advance(keys, [json.dumps(change)])
        for task in send or []:
            self.send(job_id, task.decode())
        return send is not None

    def files_at_once(self) -> int:
        """How many tasks one job may have reading its files."""
        with self.redis.pipeline(transaction=False) as pipe:
            for job_id in self.active():
                pipe.hget(job_key(job_id), READING)
            jobs = pipe.execute().count(b"1")
        return max(1, _READERS * max(1, len(self.presence.workers())) // max(1, jobs))

    def pass_turn(self, collection: str) -> None:
        """Start the next job that waits to join `collection`, without waiting for the next sweep."""
        for job_id in self.active():
            name, behind = self.redis.hmget(job_key(job_id), "collection", "behind")
            if behind and name == collection.encode():
                self.advance(job_id)
                return

    def send(self, job_id: str, task: str) -> None:
        self._queue_of(task).enqueue_call(
            "pairsieve_worker.runtime.task_runner.run_task",
            args=(job_id, task),
            # RQ deletes its job when that ends. With a fixed id, it would delete a resent one of the same task too.
            job_id=f"{_delivery_id(job_id, task)}_{uuid.uuid4().hex[:8]}",
            timeout=-1,
            result_ttl=0,
            failure_ttl=60,
        )

    def is_pending(self, job_id: str, task: str) -> bool:
        return bool(self.redis.sismember(job_key(job_id, "pending"), task))

    def take(self, job_id: str, task: str) -> int:
        """Lease a task. Returns how often it has been started, or 0 if it is done or another worker has it."""
        return int(self._take([job_key(job_id, "sent"), lease_key(job_id, task)], [task, LEASE_SECONDS]))

    def is_leased(self, job_id: str, task: str) -> bool:
        return bool(self.redis.exists(lease_key(job_id, task)))

    def renew(self, job_id: str, task: str) -> None:
        self.redis.set(lease_key(job_id, task), 1, ex=LEASE_SECONDS)

    def release(self, job_id: str, task: str) -> None:
        self.redis.delete(lease_key(job_id, task))

    def note_progress(self, job_id: str, task: str, rows: int) -> None:
        """How many rows a running task has done so far."""
        self.redis.hset(job_key(job_id, "partial"), task, rows)

    def rows_in_progress(self, job_id: str) -> int:
        return sum(map(int, self.redis.hvals(job_key(job_id, "partial"))))

    def count_error(self, job_id: str, task: str) -> int:
        """Returns how often the task has raised, this time included."""
        return int(self.redis.hincrby(job_key(job_id), f"errors:{task}"))

    def sweep(self, seconds: float) -> None:
        """Resend the tasks that two sweeps in a row find lost. Only one caller in every `seconds` does the sweep."""
        if not self.redis.set(_SWEEPING, 1, nx=True, px=int(1000 * seconds)):
            return
        queued = {name.rpartition("_")[0] for queue in self._queues.values() for name in queue.job_ids}
        suspects, lost = set(json.loads(self.redis.get(_SUSPECTS) or "[]")), []
        for job_id in self.active():
            sent = [task.decode() for task in self.redis.hkeys(job_key(job_id, "sent"))]
            for task, lease in zip(sent, self.redis.mget([lease_key(job_id, task) for task in sent]), strict=True):
                if lease or (delivery := _delivery_id(job_id, task)) in queued:
                    continue
                if delivery in suspects:
                    log.warning("Lost, and sent again.", extra={"job": job_id, "task": task})
                    self.send(job_id, task)
                else:
                    lost.append(delivery)
            self.advance(job_id)
        self.redis.set(_SUSPECTS, json.dumps(lost))

    def is_active(self, job_id: str) -> bool:
        return bool(self.redis.sismember(ACTIVE, job_id))

    def active(self) -> list[str]:
        return sorted(map(bytes.decode, self.redis.smembers(ACTIVE)))

    def outstanding(self) -> int:
        """Tasks that are waiting or running, over all jobs."""
        return sum(self.redis.scard(job_key(job_id, "pending")) for job_id in self.active())

    def clear(self, pipe: Any, job_id: str) -> None:
        pipe.delete(*(job_key(job_id, part) for part in _PARTS))
        pipe.srem(ACTIVE, job_id)

    def start(self, pipe: Any, job_id: str) -> None:
        """Put a job's first task on the board, inside the transaction that makes the job. `advance` sends it."""
        self.clear(pipe, job_id)
        pipe.sadd(ACTIVE, job_id)
        pipe.sadd(job_key(job_id, "pending"), "plan")
        pipe.rpush(job_key(job_id, "backlog"), "plan")

    def _queue_of(self, task: str) -> Queue:
        step, *arguments = task.split(":")
        if step in ("plan", "decide", "report"):
            return self._queues[STEPS]
        return self._queues[FIRST_CHUNKS if arguments[0] == "0" else CHUNKS]


def _delivery_id(job_id: str, task: str) -> str:
    return f"{job_id}-{task.replace(':', '-')}"

"""The tasks of running jobs, in Redis.

A task is named `step:argument:...` and stays in its job's `pending` set until a worker reports it done. RQ only
delivers it. A worker that runs one holds a short lease, so a task that is neither queued nor leased has been lost,
however that came about, and `sweep` sends it again.
"""

import json
import logging
import uuid
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from redis import Redis
from rq import Queue
from rq.serializers import JSONSerializer

from pairsieve.jobs.redis.presence import Presence
from pairsieve.jobs.redis.totals import Totals

log = logging.getLogger(__name__)
LEASE_SECONDS = 10
ACTIVE = "pairsieve:active"
# Each has threads of its own, so that a small job never waits behind a large one's chunks.
QUEUES = STEPS, FIRST_CHUNKS, CHUNKS = "pairsieve-steps", "pairsieve-first-chunks", "pairsieve-chunks"
_TURNS = "pairsieve:turns"
_SWEEPING, _SUSPECTS = "pairsieve:sweeping", "pairsieve:suspects"
_PARTS = ("pending", "seen", "backlog", "sent", "partial", "fetched")

_ADVANCE = """
local active, turns, job, pending, seen, backlog, sent, partial = unpack(KEYS)
local change = cjson.decode(ARGV[1])
if change.by ~= '' and redis.call('SISMEMBER', pending, change.by) == 0 then return false end
local function add(task)
  if redis.call('SADD', seen, task) == 1 then
    redis.call('SADD', pending, task)
    redis.call('RPUSH', backlog, task)
  end
end
for _, task in ipairs(change.add) do add(task) end
for name, value in pairs(change.set) do redis.call('HSET', job, name, value) end
for name, value in pairs(change.count) do redis.call('HINCRBYFLOAT', job, name, value) end
if change.done then
  redis.call('SREM', pending, change.by)
  redis.call('HDEL', sent, change.by)
  redis.call('HDEL', partial, change.by)
  local following = redis.call('HGET', job, 'then')
  if following and redis.call('SCARD', pending) == 0 then add(following) end
end
local collection = redis.call('HGET', job, 'collection')
local function may_start(task)
  if not collection then return true end
  local step, holder = string.match(task, '^%a+'), redis.call('HGET', turns, collection)
  if step == 'decide' then
    if holder and holder ~= change.job and redis.call('SISMEMBER', active, holder) == 1 then
      redis.call('HSET', job, 'behind', holder)
      return false
    end
    redis.call('HSET', turns, collection, change.job)
    redis.call('HDEL', job, 'behind')
  elseif holder == change.job and (step == 'plan' or step == 'recaption') then
    redis.call('HDEL', turns, collection)
  end
  return true
end
local send = {}
while redis.call('HLEN', sent) < change.window do
  local task = redis.call('LINDEX', backlog, 0)
  if not task or not may_start(task) then break end
  redis.call('LPOP', backlog)
  if redis.call('SISMEMBER', pending, task) == 1 then
    redis.call('HSET', sent, task, 0)
    table.insert(send, task)
  end
end
return send
"""
_TAKE = """
local sent, lease = unpack(KEYS)
local task, seconds = unpack(ARGV)
if redis.call('HEXISTS', sent, task) == 0 or not redis.call('SET', lease, 1, 'NX', 'EX', seconds) then return 0 end
return redis.call('HINCRBY', sent, task, 1)
"""


@cache
def connect(url: str) -> Any:
    """One pool per process. Its timeout is over the longest blocking wait, and every thread may have a connection."""
    return Redis.from_url(url, socket_timeout=15, socket_connect_timeout=3, max_connections=10_000)


def job_key(job_id: str, part: str = "") -> str:
    return f"pairsieve:job:{job_id}" + (f":{part}" if part else "")


class Board:
    def __init__(self, redis_url: str) -> None:
        self.redis = connect(redis_url)
        self.presence = Presence(self.redis)
        self.totals = Totals(self.redis)
        self._advance = self.redis.register_script(_ADVANCE)
        self._take = self.redis.register_script(_TAKE)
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
    ) -> bool:
        """Change a job in one step on behalf of the task `by`; False, and no change, if that is no longer to do.

        The field `then` names the task that follows once nothing else is left. Only as many tasks are in RQ as the
        workers have threads, so that jobs take turns. Of the jobs in one collection, one at a time goes from `decide`
        to its end: each that joins would make the others decide and export again.
        """
        change = {"by": by, "add": list(add), "set": set or {}, "count": count or {}, "done": done}
        change |= {"job": job_id, "window": self.presence.capacity() + 3}
        keys = [ACTIVE, _TURNS, job_key(job_id), *(job_key(job_id, part) for part in _PARTS)]
        send = self._advance(keys, [json.dumps(change)])
        for task in send or []:
            self.send(job_id, task.decode())
        return send is not None

    def pass_turn(self, collection: str) -> None:
        """Start a job that has waited for one which has now ended. The next sweep would do it too."""
        for job_id in self.active():
            name, behind = self.redis.hmget(job_key(job_id), "collection", "behind")
            if behind and name == collection.encode():
                self.advance(job_id)
                return

    def send(self, job_id: str, task: str) -> None:
        self._queue_of(task).enqueue_call(
            "pairsieve_worker.runtime.task_runner.run_task",
            args=(job_id, task),
            # RQ deletes a delivery when it ends, which must not take the task's next one with it.
            job_id=f"{_delivery_id(job_id, task)}_{uuid.uuid4().hex[:8]}",
            timeout=-1,
            result_ttl=0,
            failure_ttl=60,
        )

    def is_pending(self, job_id: str, task: str) -> bool:
        return bool(self.redis.sismember(job_key(job_id, "pending"), task))

    def take(self, job_id: str, task: str) -> int:
        """Lease a task. Returns how often it has been started, or 0 if it is done or another worker has it."""
        return int(self._take([job_key(job_id, "sent"), _lease(job_id, task)], [task, LEASE_SECONDS]))

    def is_leased(self, job_id: str, task: str) -> bool:
        return bool(self.redis.exists(_lease(job_id, task)))

    def renew(self, job_id: str, task: str) -> None:
        self.redis.set(_lease(job_id, task), 1, ex=LEASE_SECONDS)

    def release(self, job_id: str, task: str) -> None:
        self.redis.delete(_lease(job_id, task))

    def note_progress(self, job_id: str, task: str, rows: int) -> None:
        """How many rows a running task has done so far."""
        self.redis.hset(job_key(job_id, "partial"), task, rows)

    def count_error(self, job_id: str, task: str) -> int:
        """Returns how often the task has raised, this time included."""
        return int(self.redis.hincrby(job_key(job_id), f"errors:{task}"))

    def sweep(self, seconds: float) -> None:
        """Send again what two sweeps in a row find lost. Of all who call this within `seconds`, one does it."""
        if not self.redis.set(_SWEEPING, 1, nx=True, px=int(1000 * seconds)):
            return
        queued = {name.rpartition("_")[0] for queue in self._queues.values() for name in queue.job_ids}
        suspects, lost = set(json.loads(self.redis.get(_SUSPECTS) or "[]")), []
        for job_id in self.active():
            sent = [task.decode() for task in self.redis.hkeys(job_key(job_id, "sent"))]
            for task, lease in zip(sent, self.redis.mget([_lease(job_id, task) for task in sent]), strict=True):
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


def _lease(job_id: str, task: str) -> str:
    return job_key(job_id, f"lease:{task}")

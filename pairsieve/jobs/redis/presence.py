"""Which workers are alive. Redis's clock decides, so the machines' own clocks need not agree."""

import time
from typing import Any

from pydantic import BaseModel

from pairsieve.errors import Unavailable

_KEY = "pairsieve:workers"
_ALIVE_SECONDS = 8


class WorkerInfo(BaseModel):
    name: str
    threads: int
    version: str | None = None
    loading: str | None = None  # the model that it is downloading or loading


class Presence:
    def __init__(self, redis: Any) -> None:
        self._redis = redis
        self._capacity = (0.0, 0)

    def announce(self, worker: WorkerInfo) -> None:
        with self._redis.pipeline() as pipe:
            pipe.set(f"{_KEY}:{worker.name}", worker.model_dump_json(), ex=_ALIVE_SECONDS)
            pipe.sadd(_KEY, worker.name)
            pipe.execute()

    def leave(self, name: str) -> None:
        self._redis.delete(f"{_KEY}:{name}")

    def workers(self) -> list[WorkerInfo]:
        names = sorted(map(bytes.decode, self._redis.smembers(_KEY)))
        records = self._redis.mget([f"{_KEY}:{name}" for name in names]) if names else []
        if gone := [name for name, record in zip(names, records, strict=True) if not record]:
            self._redis.srem(_KEY, *gone)
        return [WorkerInfo.model_validate_json(record) for record in records if record]

    def require(self) -> list[WorkerInfo]:
        if not (workers := self.workers()):
            raise Unavailable("No worker is running. Start one with `pairsieve worker`.")
        return workers

    def refuse_other_versions(self) -> None:
        """A worker stops by itself when the service has another version, unless it is too old to know that."""
        if older := [worker.name for worker in self.workers() if not worker.version]:
            raise Unavailable(f"The worker {older[0]} runs an older pairsieve than the service. Upgrade or stop it.")

    def capacity(self) -> int:
        """Chunks that all workers together run at once, as of at most a second ago."""
        if time.monotonic() - self._capacity[0] > 1 or not self._capacity[1]:
            self._capacity = time.monotonic(), sum(worker.threads for worker in self.workers())
        return self._capacity[1]

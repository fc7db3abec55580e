"""A worker's threads inside the process of the library's caller."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from pairsieve.jobs.children import wait_until
from pairsieve.settings import Settings
from pairsieve_worker.processes.forking import FORKER

# Each job's spec carries the other settings.
_OF_THE_WORKER = ("device", "exact", "cores", "endpoints", "contact")
_STOPPING_SECONDS = 3


class InProcessWorker:
    """It works for one call at a time, and keeps its models and subprocesses for the next."""

    def __init__(self, settings: Settings, redis_url: str) -> None:
        FORKER.start()
        from pairsieve_worker.runtime.worker import Worker

        self._redis_url = redis_url
        worker = Worker(settings, redis_url)
        self._runner, self._threads = worker.runner, worker.start()
        wait_until(lambda: bool(self._runner.store.board.presence.workers()), [])

    @contextmanager
    def working(self, settings: Settings) -> Iterator[str]:
        from pairsieve_worker.steps.resources import Resources

        FORKER.follow()
        if any(getattr(settings, name) != getattr(self._runner.resources.settings, name) for name in _OF_THE_WORKER):
            self._runner.resources = Resources(settings)
        try:
            yield self._redis_url
        finally:
            self.wait_for_tasks(_STOPPING_SECONDS)

    def wait_for_tasks(self, seconds: float = float("inf")) -> None:
        """Those of a stopped job end with their batch, or once the model that they wait for has loaded."""
        deadline = time.monotonic() + seconds
        while self._runner.running and time.monotonic() < deadline:
            time.sleep(0.005)

    def stop(self) -> None:
        self._runner.draining = True
        FORKER.stop()

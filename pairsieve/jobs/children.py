"""Processes that a command or the library starts for itself, keeps alive, and takes with it however it ends."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

from pairsieve.errors import Unavailable
from pairsieve.jobs.redis.errors import RedisError, is_outage

log = logging.getLogger(__name__)
_START_SECONDS = 120
_SETTLED_SECONDS = 15


def need_worker_extra() -> None:
    if not all(map(find_spec, ("torch", "open_clip", "imagehash"))):
        raise Unavailable("This needs pairsieve's extra [worker]. Install it, or use a running service with --server.")


class Child:
    """A process in a group of its own, started again whenever it ends."""

    def __init__(self, name: str, command: list[str], env: dict[str, str] | None = None) -> None:
        self._name, self._command, self._env = name, command, env
        self._lock = threading.Lock()
        self._stopping = False
        self.early_deaths = 0
        self._start()
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=sys.__stderr__, env=self._env, start_new_session=True
        )

    def _keep_alive(self) -> None:
        while True:
            started = time.monotonic()
            code = self._process.wait()
            self._kill_group()
            self.early_deaths = self.early_deaths + 1 if time.monotonic() - started < _SETTLED_SECONDS else 0
            time.sleep(min(10, 0.1 * 2**self.early_deaths))
            with self._lock:
                if self._stopping:
                    return
                log.warning("%s ended with code %d, and is started again.", self._name, code)
                self._start()

    def ask_to_stop(self, drain: bool = False) -> None:
        with self._lock:
            self._stopping = True
            if drain:
                self._process.terminate()
            elif self._process.stdin:
                self._process.stdin.close()

    def stop(self, grace: float = 0, patience: float = 3) -> None:
        """Give it `grace` seconds to end, tell it to end now, and kill it after `patience` seconds more."""
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace)
            self.ask_to_stop()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            self._kill_group()
            self._process.wait()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def wait_until(is_ready: Callable[[], bool], children: list[Child]) -> None:
    deadline, fault = time.monotonic() + _START_SECONDS, None
    while time.monotonic() < deadline and not any(child.early_deaths > 1 for child in children):
        try:
            if is_ready():
                return
            fault = None
        except RedisError as error:
            if not is_outage(fault := error):
                raise
        time.sleep(0.02)
    raise fault or Unavailable("Redis or a worker did not start. Any lines above say why.")

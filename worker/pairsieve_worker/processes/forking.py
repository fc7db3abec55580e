"""Gets subprocesses from the fork server, which has done their imports.

multiprocessing's own server is shared with the library's caller, and runs the caller's script again.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

from pairsieve_worker.processes.pipes import send

_PRELOADED = "pairsieve_worker.runtime.task_runner"  # every step and stage, and no torch
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; import {_PRELOADED}, {__package__}.fork_server as it; it.serve()"
_UNKNOWN_EXIT_CODE = 255


class Surroundings(NamedTuple):
    folder: str
    environment: dict[str, str]
    import_path: list[str]

    @classmethod
    def now(cls) -> "Surroundings":
        return cls(os.getcwd(), dict(os.environ), list(map(os.path.abspath, sys.path)))  # noqa: PTH109


class Subprocess:
    """It takes calls through `pipe`, and ends when that closes. The server tells its exit code through `status`."""

    def __init__(self, pipe: socket.socket, status: socket.socket, surroundings: Surroundings) -> None:
        self.pipe, self._status, self.surroundings = pipe, status, surroundings
        pipe.setblocking(True)  # whatever default timeout the process has
        status.setblocking(True)

    def __del__(self) -> None:
        self.pipe.close()
        self._status.close()

    def is_alive(self) -> bool:
        ended = select.poll()
        ended.register(self._status, select.POLLIN)
        return not ended.poll(0)

    def wait(self) -> int:
        return int(self._status.recv(16) or _UNKNOWN_EXIT_CODE)


class Forker:
    def __init__(self) -> None:
        self.surroundings: Surroundings | None = None
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._lock = threading.RLock()

    def follow(self) -> Surroundings:
        """From now on, subprocesses have the working directory and the environment that this process has now."""
        if (now := Surroundings.now()) != self.surroundings:
            self.surroundings = now
        return self.surroundings or now

    def start(self) -> socket.socket:
        """The server can do its imports while the caller does its own."""
        with self._lock:
            if not self._server or self._server[0].poll() is not None:
                self.stop()
                ours, theirs = socket.socketpair()
                theirs.setblocking(True)
                _, environment, import_path = self.follow()
                environment = {"OPENBLAS_NUM_THREADS": "1"} | environment
                command = [sys.executable, "-P", "-c", _SERVE, *import_path]
                with theirs:  # in a session of its own, which Ctrl-C does not reach
                    server = subprocess.Popen(command, stdin=theirs.fileno(), env=environment, start_new_session=True)
                self._server = server, ours
            return self._server[1]

    def fork(self, niceness: int) -> Subprocess:
        (pipe, other_pipe), (status, other_status) = socket.socketpair(), socket.socketpair()
        with self._lock, other_pipe, other_status:
            socket.send_fds(self.start(), [b"."], [other_pipe.fileno(), other_status.fileno()])
            process = Subprocess(pipe, status, self.surroundings or self.follow())
        with suppress(ConnectionError):  # the first call finds that it has died
            send(pipe, (tuple(process.surroundings), niceness))
        return process

    def stop(self) -> None:
        """End the server and every subprocess."""
        with self._lock:
            if self._server:
                (server, requests), self._server = self._server, None
                if server.poll() is None:
                    os.killpg(server.pid, signal.SIGKILL)
                server.wait()
                requests.close()


FORKER = Forker()
os.register_at_fork(after_in_child=lambda: Forker.__init__(FORKER))  # the server stays the parent's

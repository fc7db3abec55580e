"""Subprocesses for per-row Python work and for decoding, which a hostile file can crash or hang."""

import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import forkserver
from multiprocessing.process import BaseProcess
from typing import Any, ParamSpec, TypeVar

from pairsieve.jobs.redis.sockets import short_temporary_folder
from pairsieve_worker.processes.large_images import Room, ask_through
from pairsieve_worker.processes.pipes import receive, send

P = ParamSpec("P")
T = TypeVar("T")

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pairsieve_worker.runtime.task_runner"])  # every step and stage, and no torch


def start_importing() -> None:
    """Subprocesses are forked from one that has done their imports. It can do them while the caller does its own."""
    # The forkserver's socket goes into a temporary folder, which multiprocessing makes now and keeps.
    usual, tempfile.tempdir = tempfile.gettempdir(), short_temporary_folder()
    forkserver.ensure_running()
    tempfile.tempdir = usual


class Died(Exception):
    """A subprocess ended in the middle of a call."""

    def __init__(self, exit_code: int) -> None:
        cause = signal.Signals(-exit_code).name if exit_code < 0 else f"exit code {exit_code}"
        hint = ", which usually means that the machine ran out of memory" if exit_code == -signal.SIGKILL else ""
        super().__init__(f"A subprocess of the worker ended with {cause}{hint}.")
        self.exit_code = exit_code


class ProcessPool:
    """Each call has a subprocess to itself, so a crash costs that call alone. Idle ones are kept."""

    def __init__(self, count: int, niceness: int = 0) -> None:
        self.count = count
        self._niceness = niceness
        self._idle: list[tuple[BaseProcess, socket.socket]] = []
        self._threads = ThreadPoolExecutor(count, "cores")
        self._room = Room()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        process, pipe = self._subprocess()
        try:
            send(pipe, (function, args, kwargs))
            error, result = self._room.answer_until_done(pipe)
        except (EOFError, ConnectionError):
            process.join()
            raise Died(process.exitcode or 0) from None
        self._idle.append((process, pipe))
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        return self.spread(lambda item: self.call(function, item), items)

    def spread(self, caller: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """`caller`, which waits on subprocesses, for each item; at most `count` at once over all threads."""
        return list(self._threads.map(caller, items))

    def _subprocess(self) -> tuple[BaseProcess, socket.socket]:
        while True:
            try:
                process, pipe = self._idle.pop()
            except IndexError:
                break
            if process.is_alive():
                return process, pipe
        pipe, other_end = socket.socketpair()
        process = _context.Process(target=_serve, args=(other_end, self._niceness), daemon=True)
        process.start()
        other_end.close()
        return process, pipe


def _serve(pipe: socket.socket, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)
    ask_through(pipe)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        try:
            function, args, kwargs = receive(pipe)
        except EOFError:
            return
        try:
            send(pipe, (None, function(*args, **kwargs)))
        except Exception as error:
            error.add_note(traceback.format_exc())
            send(pipe, (error, None))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)

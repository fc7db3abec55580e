"""Subprocesses take turns with large images, so that the memory for them does not grow with the cores.

The worker keeps the count, since a subprocess that crashes gives nothing back.
"""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pairsieve_worker.processes.pipes import receive, send

_LARGE_PIXELS = 4_000_000
_MOST_PIXELS = 256_000_000  # 1 GB as Pillow holds them, and 2 GB with transparency
_askers = threading.local()


class Room:
    """The worker's side. An image that is too large for the whole room has it to itself."""

    def __init__(self) -> None:
        self._free = _MOST_PIXELS
        self._freed = threading.Condition()
        self._next_in_line = threading.Lock()  # or smaller images would overtake a large one for ever

    def answer_until_done(self, pipe: socket.socket) -> Any:
        """The first message from a subprocess that is no request for room."""
        while isinstance(message := receive(pipe), int):
            with self._taken(min(message, _MOST_PIXELS)):
                send(pipe, "go")
                receive(pipe)
        return message

    @contextmanager
    def _taken(self, pixels: int) -> Iterator[None]:
        with self._next_in_line, self._freed:
            self._freed.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._freed:
                self._free += pixels
                self._freed.notify()


def ask_through(pipe: socket.socket | None) -> None:
    """Make the calling thread ask for room at the other end of `pipe`."""
    _askers.pipe = pipe


@contextmanager
def room_for(pixels: int) -> Iterator[None]:
    """In a subprocess, wait until there is room for an image. The outermost block speaks for those inside it."""
    pipe = getattr(_askers, "pipe", None)
    if pipe is None or pixels <= _LARGE_PIXELS:
        yield
        return
    time_limit = signal.setitimer(signal.ITIMER_REAL, 0)  # waiting is not the file's fault
    send(pipe, pixels)
    receive(pipe)
    signal.setitimer(signal.ITIMER_REAL, *time_limit)
    ask_through(None)
    try:
        yield
    finally:
        ask_through(pipe)
        send(pipe, "done")

"""Subprocesses for per-row Python work and for decoding, which a hostile file can crash or hang."""

import signal
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, ParamSpec, TypeVar

from pairsieve_worker.processes.forking import FORKER, Subprocess
from pairsieve_worker.processes.large_images import Room
from pairsieve_worker.processes.pipes import send

P = ParamSpec("P")
T = TypeVar("T")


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
        self._idle: list[Subprocess] = []
        self._threads = ThreadPoolExecutor(count, "cores")
        self._room = Room()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        process = self._subprocess()
        try:
            send(process.pipe, (function, args, kwargs))
            error, result = self._room.answer_until_done(process.pipe)
        except (EOFError, ConnectionError):
            raise Died(process.wait()) from None
        self._idle.append(process)
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        return self.spread(lambda item: self.call(function, item), items)

    def call_each(self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        """With each set of arguments. Even if one fails, all have ended by the time that this does."""
        futures = [self._threads.submit(self.call, function, *arguments) for arguments in calls]
        wait(futures)
        return [future.result() for future in futures]

    def spread(self, caller: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """`caller`, which waits on subprocesses, for each item; at most `count` at once over all threads."""
        return list(self._threads.map(caller, items))

    def _subprocess(self) -> Subprocess:
        while True:
            try:
                process = self._idle.pop()
            except IndexError:
                return FORKER.fork(self._niceness)
            if process.is_alive() and process.surroundings is FORKER.surroundings:
                return process

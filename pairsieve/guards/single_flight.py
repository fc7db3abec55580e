"""Lets concurrent callers on one event loop share one call and its result."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_MOST_KEPT = 4096


@dataclass
class _Flight(Generic[T]):
    task: asyncio.Task[T]
    waiters: int = 0


class Flights(Generic[T]):
    """A result also serves those who ask within `keep_seconds`. An error is never kept."""

    def __init__(self, keep_seconds: float = 0) -> None:
        self._keep_seconds = keep_seconds
        self._flights: dict[Hashable, _Flight[T]] = {}
        self._kept: OrderedDict[Hashable, tuple[float, T]] = OrderedDict()

    async def share(self, key: Hashable, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The call is cancelled when its last caller is."""
        if (kept := self._kept.get(key)) and time.monotonic() < kept[0]:
            return kept[1]
        if not (flight := self._flights.get(key)):
            flight = self._flights[key] = _Flight(asyncio.create_task(start()))
        flight.waiters += 1
        try:
            result = await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                self._flights.pop(key).task.cancel()
        if self._keep_seconds:
            self._kept[key] = time.monotonic() + self._keep_seconds, result
            self._kept.move_to_end(key)
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return result

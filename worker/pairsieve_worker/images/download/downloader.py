"""Downloads for all of a worker's threads, on one event loop."""

import asyncio
import resource
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import aiohttp

from pairsieve.errors import BadRow, Unavailable
from pairsieve.guards.single_flight import Flights
from pairsieve.guards.urls import as_written
from pairsieve.recipe.image import LoadOptions
from pairsieve_worker.images.download.failures import RETRYABLE, TRANSIENT, check_status, explain
from pairsieve_worker.images.download.opt_outs import check_headers
from pairsieve_worker.images.download.robots import Robots
from pairsieve_worker.images.download.transfers import CONNECTIONS, Transfers

__all__ = ["RETRYABLE", "TRANSIENT", "Downloader"]

# Few downloads may grow large at once, or endless streams would take CONNECTIONS times `max_bytes` of memory.
LARGE_DOWNLOADS = 40
LARGE_BYTES = 2_000_000


class Downloader:
    """Any thread may call `fetch`, with any number of URLs waiting."""

    def __init__(
        self, allowed_hosts: Sequence[str], max_bytes: int, contact: str | None = None, **connector_options: Any
    ) -> None:
        _raise_open_file_limit()
        self._max_bytes = max_bytes
        self._large_slots = asyncio.Semaphore(LARGE_DOWNLOADS)
        self._flights: Flights[bytes] = Flights()
        self._robots = Robots()
        self._closing = threading.Lock()
        self._loop = asyncio.new_event_loop()
        # Each DNS look-up takes a thread, and a slow one must not keep the others waiting.
        self._loop.set_default_executor(ThreadPoolExecutor(CONNECTIONS, "dns"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="downloader", daemon=True)
        self._thread.start()

        async def start() -> Transfers:
            return Transfers(allowed_hosts, contact, **connector_options)

        self._transfers = asyncio.run_coroutine_threadsafe(start(), self._loop).result()

    def fetch(self, url: str, options: LoadOptions, robots: Robots | None = None) -> Future[bytes]:
        """Fails with `BadRow`, or `Unavailable` for a fault of this machine. Cancel the future to stop the download.

        All who want a URL at the same time wait for one download. A job brings its own `robots`.
        """
        download = partial(self._download, url, options, robots or self._robots)
        with self._closing:
            if self._loop.is_closed():
                raise Unavailable("The worker is stopping, and downloads no more.")
            return asyncio.run_coroutine_threadsafe(self._flights.share((url, options), download), self._loop)

    def close(self) -> None:
        """Cancel what has not finished."""
        with self._closing:
            if not self._loop.is_closed():
                asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
                self._loop.call_soon_threadsafe(self._loop.stop)
                self._thread.join()
                self._loop.close()

    async def _cancel_all(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._transfers.close()

    async def _download(self, text: str, options: LoadOptions, robots: Robots) -> bytes:
        try:
            url = as_written(text)
        except ValueError as error:
            raise explain(error, 0) from None
        check = partial(robots.check, self._transfers, options) if options.honour_opt_outs else None
        if check:
            await check(url)
        return await self._transfers.get(url, options, partial(self._read, options), check)

    async def _read(self, options: LoadOptions, response: aiohttp.ClientResponse, deadline: asyncio.Timeout) -> bytes:
        check_status(response)
        if options.honour_opt_outs:
            check_headers(response)
        self._check_size(response.content_length or 0)
        pieces: list[bytes] = []
        size = 0
        async with AsyncExitStack() as held:
            held.callback(pieces.clear)  # a failure's traceback would keep them for as long as the future lives
            async for piece in response.content.iter_any():
                pieces.append(piece)
                size += len(piece)
                self._check_size(size)
                if size - len(piece) <= LARGE_BYTES < size:
                    left = (deadline.when() or 0) - self._loop.time()
                    deadline.reschedule(None)
                    await held.enter_async_context(self._large_slots)
                    deadline.reschedule(self._loop.time() + left)
            return b"".join(pieces)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise BadRow("file_too_large", f"The file is larger than the limit of {self._max_bytes:,} bytes.")


def _raise_open_file_limit() -> None:
    """The usual soft limit, 1,024 on Linux and 256 on macOS, is too close to CONNECTIONS."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else min(10_240, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

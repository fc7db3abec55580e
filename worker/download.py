"""Downloads for all of a worker's threads, on one event loop."""

import asyncio
import random
import resource
import threading
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
from yarl import URL

from pairsieve.addresses import guarded_session
from pairsieve.errors import BadRow, Unavailable
from pairsieve.recipe.image import LoadOptions
from worker.download_failures import AGENT, MAX_REDIRECTS, RETRYABLE, TRANSIENT, Passing, check_response, explain

__all__ = ["RETRYABLE", "TRANSIENT", "Downloader"]

CONNECTIONS = 512
CONNECTIONS_PER_HOST = 32
# Few downloads may grow large at once, or endless streams would take CONNECTIONS times `max_bytes` of memory.
LARGE_DOWNLOADS = 40
LARGE_BYTES = 2_000_000
FIRST_BACK_OFF = 0.5
LONGEST_WAIT = 60


@dataclass
class _Host:
    slots: asyncio.Semaphore
    resting_until: float = 0


@dataclass
class _Flight:
    task: asyncio.Task[bytes]
    waiters: int = 0


class Downloader:
    """Any thread may call `fetch`, with any number of URLs waiting."""

    def __init__(self, allowed_hosts: Sequence[str], max_bytes: int, **connector_options: Any) -> None:
        _raise_open_file_limit()
        self._max_bytes = max_bytes
        self._slots = asyncio.Semaphore(CONNECTIONS)
        self._large_slots = asyncio.Semaphore(LARGE_DOWNLOADS)
        self._hosts: WeakValueDictionary[tuple[str, int | None], _Host] = WeakValueDictionary()
        self._flights: dict[tuple[str, LoadOptions], _Flight] = {}
        self._closing = threading.Lock()
        self._loop = asyncio.new_event_loop()
        # Each DNS look-up takes a thread, and a slow one must not keep the others waiting.
        self._loop.set_default_executor(ThreadPoolExecutor(CONNECTIONS, "dns"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="downloader", daemon=True)
        self._thread.start()
        self._session = asyncio.run_coroutine_threadsafe(_open(allowed_hosts, connector_options), self._loop).result()

    def fetch(self, url: str, options: LoadOptions) -> Future[bytes]:
        """Fails with `BadRow`, or `Unavailable` for a fault of this machine. Cancel the future to stop the download."""
        with self._closing:
            if self._loop.is_closed():
                raise Unavailable("The worker is stopping, and downloads no more.")
            return asyncio.run_coroutine_threadsafe(self._share(url, options), self._loop)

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
        await self._session.close()

    async def _share(self, url: str, options: LoadOptions) -> bytes:
        """All who want a URL at the same time wait for one download, which stops when the last of them leaves."""
        key = url, options
        if not (flight := self._flights.get(key)):
            flight = self._flights[key] = _Flight(asyncio.create_task(self._download(url, options)))
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                self._flights.pop(key).task.cancel()

    async def _download(self, text: str, options: LoadOptions) -> bytes:
        url, origin = _parse(text)
        host = self._hosts.setdefault(origin, _Host(asyncio.Semaphore(CONNECTIONS_PER_HOST)))
        tries = 0
        while True:
            try:
                async with self._turn(host):
                    return await self._request(url, options)
            except Passing as failure:
                if tries == options.retries or failure.retry_after > LONGEST_WAIT:
                    raise
                if failure.reason == "http_429":  # it speaks for the whole host
                    host.resting_until = max(host.resting_until, self._loop.time() + failure.retry_after)
                back_off = min(FIRST_BACK_OFF * 2**tries * random.uniform(1, 1.5), LONGEST_WAIT)
                wait = max(back_off, failure.retry_after)
            await asyncio.sleep(wait)
            tries += 1

    @asynccontextmanager
    async def _turn(self, host: _Host) -> AsyncIterator[None]:
        """The host's slot comes first, so that URLs queued behind a slow host hold none of the common ones."""
        async with host.slots:
            while (rest := host.resting_until - self._loop.time()) > 0:
                await asyncio.sleep(rest)
            async with self._slots:
                yield

    async def _request(self, url: URL, options: LoadOptions) -> bytes:
        try:
            async with (
                asyncio.timeout(options.timeout) as deadline,
                self._session.get(
                    url, timeout=aiohttp.ClientTimeout(), max_redirects=MAX_REDIRECTS + 1, max_field_size=65_536
                ) as response,
            ):
                check_response(response, options.honour_opt_outs)
                return await self._read(response, deadline)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # The library's own error may quote the URL, so it is not chained.
            raise explain(error, options.timeout) from None

    async def _read(self, response: aiohttp.ClientResponse, deadline: asyncio.Timeout) -> bytes:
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


async def _open(allowed_hosts: Sequence[str], connector_options: dict[str, Any]) -> aiohttp.ClientSession:
    # A scrape asks most hosts once, and each idle connection takes a file descriptor.
    session = guarded_session(allowed_hosts, limit=0, ttl_dns_cache=300, keepalive_timeout=2, **connector_options)
    session.headers.update({"User-Agent": f"Mozilla/5.0 (compatible; {AGENT})", "Accept-Encoding": "identity"})
    return session


def _parse(text: str) -> tuple[URL, tuple[str, int | None]]:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.raw_host:
            return url, (url.raw_host, url.port)
    raise explain(ValueError(), 0)


def _raise_open_file_limit() -> None:
    """The usual soft limit, 1,024 on Linux and 256 on macOS, is too close to CONNECTIONS."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else min(10_240, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

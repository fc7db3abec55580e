"""HTTP requests on one event loop: connection limits, deadlines, redirects and retries."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
from yarl import URL

from pairsieve.errors import BadRow, Unavailable
from pairsieve.guards.connections import DNS_KEPT_SECONDS, guarded_session
from pairsieve.guards.proxies import Proxies
from pairsieve.guards.urls import redirected
from pairsieve.recipe.image import LoadOptions
from pairsieve_worker.images.download.failures import TransientFailure, explain
from pairsieve_worker.images.download.retry_waits import wait_before_retry

CONNECTIONS = 512
CONNECTIONS_PER_HOST = 32
MAX_REDIRECTS = 10

Read = Callable[[aiohttp.ClientResponse, asyncio.Timeout], Awaitable[bytes]]
CheckRedirect = Callable[[URL], Awaitable[None]]


@dataclass
class _Host:
    slots: asyncio.Semaphore
    resting_until: float = 0


class Transfers:
    """Make it inside the running loop."""

    def __init__(self, allowed_hosts: Sequence[str], contact: str | None, **connector_options: Any) -> None:
        self._loop = asyncio.get_running_loop()
        self._slots = asyncio.Semaphore(CONNECTIONS)
        self._hosts: WeakValueDictionary[tuple[str | None, int | None], _Host] = WeakValueDictionary()
        self._proxies = Proxies()
        # A scrape asks most hosts once, and each idle connection takes a file descriptor.
        connector_options |= {"limit": 0, "ttl_dns_cache": DNS_KEPT_SECONDS, "keepalive_timeout": 2}
        self._session = guarded_session(allowed_hosts, self._proxies, contact, **connector_options)
        self._session.headers["Accept-Encoding"] = "identity"

    async def close(self) -> None:
        await self._session.close()

    async def get(self, url: URL, options: LoadOptions, read: Read, check: CheckRedirect | None = None) -> bytes:
        """Returns `read` of the final answer. `check` may refuse a redirect's target, and is not timed."""
        tries = 0
        while True:
            target, seconds = url, options.timeout
            try:
                for _ in range(MAX_REDIRECTS + 1):
                    if check and target is not url:
                        await check(target)
                    host = self._host(target)
                    async with self._turn(host):
                        answer, seconds = await self._request(target, read, seconds, options.timeout)
                    if isinstance(answer, bytes):
                        return answer
                    target = answer
                raise BadRow("too_many_redirects", f"The URL redirects more than {MAX_REDIRECTS} times.")
            except (TransientFailure, Unavailable) as failure:
                retry_after = failure.retry_after if isinstance(failure, TransientFailure) else 0
                if tries == options.retries or (wait := wait_before_retry(tries, retry_after)) is None:
                    raise
                # A 429 pauses all requests to the host.
                if isinstance(failure, TransientFailure) and failure.reason == "http_429":
                    host.resting_until = max(host.resting_until, self._loop.time() + retry_after)
            await asyncio.sleep(wait)
            tries += 1

    def _host(self, url: URL) -> _Host:
        return self._hosts.setdefault((url.raw_host, url.port), _Host(asyncio.Semaphore(CONNECTIONS_PER_HOST)))

    @asynccontextmanager
    async def _turn(self, host: _Host) -> AsyncIterator[None]:
        """The host's slot comes first, so that URLs queued behind a slow host hold none of the common ones."""
        async with host.slots:
            while (rest := host.resting_until - self._loop.time()) > 0:
                await asyncio.sleep(rest)
            async with self._slots:
                yield

    async def _request(self, url: URL, read: Read, seconds: float, timeout: float) -> tuple[bytes | URL, float]:
        """The file or where a redirect leads, and what is left of `seconds`."""
        try:
            async with (
                self._deadline(url, seconds) as deadline,
                self._session.get(
                    url, timeout=aiohttp.ClientTimeout(), allow_redirects=False, max_field_size=65_536
                ) as response,
            ):
                answer = _next_url(url, response) or await read(response, deadline)
                return answer, (deadline.when() or 0) - self._loop.time()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # The library's own error may quote the URL, so it is not chained.
            raise explain(error, timeout) from None

    @asynccontextmanager
    async def _deadline(self, url: URL, seconds: float) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(seconds) as deadline:
                yield deadline
        except TimeoutError:
            if proxy := self._proxies.of(url):
                await proxy.check()
            raise


def _next_url(url: URL, response: aiohttp.ClientResponse) -> URL | None:
    if response.status not in (301, 302, 303, 307, 308) or not (location := response.headers.get("Location")):
        return None
    try:
        return redirected(url, location)
    except ValueError:
        raise BadRow("bad_url", "The URL redirects to one that is not a valid http or https URL.") from None

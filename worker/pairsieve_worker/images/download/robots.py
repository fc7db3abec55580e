"""Fetches a site's robots.txt before anything else of it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp
from yarl import URL

from pairsieve.errors import BadRow
from pairsieve.guards.single_flight import Flights
from pairsieve.guards.urls import site_of
from pairsieve.recipe.image import LoadOptions
from pairsieve_worker.images.download.failures import TRANSIENT, check_status
from pairsieve_worker.images.download.opt_outs import ROBOTS_BYTES, check_robots, pack_robots
from pairsieve_worker.images.download.transfers import Transfers

FetchRules = Callable[[], Awaitable[bytes]]
_KEPT_SECONDS = 300


class Robots:
    """`once(site, fetch)` returns a site's rules. A job passes one that shares them among its chunks."""

    def __init__(self, once: Callable[[str, FetchRules], Awaitable[bytes]] = lambda _, fetch: fetch()) -> None:
        self._once = once
        self._rules: Flights[bytes] = Flights(_KEPT_SECONDS)

    async def check(self, transfers: Transfers, options: LoadOptions, url: URL) -> None:
        """Raise `opted_out`, or the reason why the site's rules cannot be had."""
        site = site_of(url)

        async def find() -> bytes:
            return await self._once(site, partial(_fetch, transfers, options, url))

        check_robots(await self._rules.share((site, options), find), url)


async def _fetch(transfers: Transfers, options: LoadOptions, url: URL) -> bytes:
    try:
        return await transfers.get(url.origin().with_path("/robots.txt"), options, _read)
    except BadRow as error:
        if error.reason in ("too_many_redirects", "bad_url"):  # like a 404: the site has no such file
            return b""
        # A plain `BadRow`, so that the site's URLs do not each retry what has been retried already.
        raise BadRow(error.reason, f"{error.detail} That was for robots.txt, which is read first.") from None


async def _read(response: aiohttp.ClientResponse, _: asyncio.Timeout) -> bytes:
    if 300 <= response.status < 500 and f"http_{response.status}" not in TRANSIENT:
        return b""
    check_status(response)
    try:
        file = await response.content.readexactly(ROBOTS_BYTES + 1)
    except asyncio.IncompleteReadError as end:
        file = end.partial
    return pack_robots(file)

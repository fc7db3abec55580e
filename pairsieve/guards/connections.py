"""The HTTP session for URLs that users give: under the address rule, through the machine's proxy, sent as written."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from importlib.metadata import version
from ipaddress import ip_address
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from pairsieve.guards.addresses import AddressRefused, AddressRule
from pairsieve.guards.proxies import Proxies
from pairsieve.guards.single_flight import Flights
from pairsieve.guards.urls import as_written

AGENT = "pairsieve"
DNS_KEPT_SECONDS = 300
# Where only the proxy can resolve names, a look-up here may never be answered.
_LOOK_UP_SECONDS = 5

# Passes the host's name to the socket factory, which gets only its address. None means a socket to the proxy.
_requested_host: ContextVar[str | None] = ContextVar("requested_host", default="")


def guarded_session(
    allowed_hosts: Sequence[str], proxies: Proxies, contact: str | None = None, **connector_options: Any
) -> aiohttp.ClientSession:
    """A session that checks each address as it connects, so neither a redirect nor a DNS answer gets round the rule.

    Its requests raise `AddressRefused` and `ProxyFailed`. It keeps no cookies. Call it inside a running loop.
    """
    resolver = connector_options.setdefault("resolver", aiohttp.ThreadedResolver())
    guard = _Guard(AddressRule(allowed_hosts), proxies, resolver)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=guard.open_socket, **connector_options),
        middlewares=[guard.send],
        headers={"User-Agent": f"{AGENT}/{version('pairsieve')}" + (f" (+{contact})" if contact else "")},
        cookie_jar=aiohttp.DummyCookieJar(),
        request_class=_RequestAsWritten,
        requote_redirect_url=False,
    )


class _RequestAsWritten(aiohttp.ClientRequest):
    def __init__(self, method: str, url: URL, **options: Any) -> None:
        super().__init__(method, as_written(str(url)), **options)


class _Guard:
    def __init__(self, rule: AddressRule, proxies: Proxies, resolver: AbstractResolver) -> None:
        self._rule = rule
        self._proxies = proxies
        self._resolver = resolver
        self._look_ups: Flights[list[str]] = Flights(DNS_KEPT_SECONDS)

    def open_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, (address, port, *_) = info
        host = _requested_host.get()
        if host is not None and not self._rule.permits(host, address, port):
            raise _refusal(host)
        return socket.socket(family, kind, protocol)

    async def send(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        host = request.url.raw_host or ""
        if proxy := self._proxies.of(request.url):
            await self._check_for_proxy(host, request.url.port or 0)
        token = _requested_host.set(None if proxy else host)
        try:
            return await (proxy.send(request, send) if proxy else send(request))
        except aiohttp.ClientConnectorError as error:
            if isinstance(error.os_error, AddressRefused):
                raise error.os_error from None
            raise
        finally:
            _requested_host.reset(token)

    async def _check_for_proxy(self, host: str, port: int) -> None:
        """The proxy chooses among a host's addresses, so every one must pass."""
        if addresses := await self._look_ups.share(host, partial(self._look_up, host)):
            is_permitted = all(self._rule.permits(host, address, port) for address in addresses)
        else:
            is_permitted = self._rule.permits_name(host, port)
        if not is_permitted:
            raise _refusal(host)

    async def _look_up(self, host: str) -> list[str]:
        with suppress(ValueError):
            return [str(ip_address(host))]
        with suppress(socket.gaierror, TimeoutError):
            async with asyncio.timeout(_LOOK_UP_SECONDS):
                return [found["host"] for found in await self._resolver.resolve(host, 0, socket.AF_UNSPEC)]
        return []


def _refusal(host: str) -> AddressRefused:
    # One text for all of a host's addresses: aiohttp merges differing errors into a plain OSError.
    return AddressRefused(f"{host} is not a public address. To fetch from it, add --allow-host {host}.")

"""The proxies that `http_proxy`, `https_proxy` and `no_proxy` name.

aiohttp's `trust_env` would read them too, but would also send the passwords in .netrc to hosts that a manifest names.
"""

import asyncio
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_to_bytes
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from pairsieve.guards.single_flight import Flights

_CONNECT_SECONDS = 5


class ProxyFailed(aiohttp.ClientError):
    """The proxy itself is at fault, whatever the URL. The message holds no credentials."""


class Proxy:
    def __init__(self, variable: str, value: str) -> None:
        scheme, _, rest = (value if "://" in value else f"http://{value}").strip().partition("://")
        credentials, _, place = rest.rpartition("@")
        self._variable = variable
        self._url = URL()
        with suppress(ValueError):
            self._url = URL(f"{scheme}://{place}").origin()
        if self._url.scheme not in ("http", "https"):
            raise ProxyFailed(f"{variable} is not an http or https URL, such as http://proxy.example.com:3128.")
        # In a header and not in the URL, which the library's errors quote.
        token = b64encode(unquote_to_bytes(credentials if ":" in credentials else f"{credentials}:")).decode()
        self._headers = {"Proxy-Authorization": f"Basic {token}"} if credentials else {}
        self._has_let_us_in = False
        self._checks: Flights[None] = Flights(_CONNECT_SECONDS)

    async def send(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        request.proxy = self._url
        if request.is_ssl():
            request.proxy_headers = CIMultiDict(self._headers | {"User-Agent": request.headers["User-Agent"]})
        else:
            request.headers.update(self._headers)
        try:
            response = await send(request)
        except aiohttp.ClientHttpProxyError as error:
            if error.status in (401, 407):
                raise self._wants_credentials() from None
            raise
        except aiohttp.ClientConnectorError as error:
            if (error.host, error.port) == (self._url.raw_host, self._url.port):
                raise self._is_down(error) from None
            raise
        except TimeoutError:
            await self.check()
            raise
        if not request.is_ssl() and self._is_challenge(response):
            response.close()
            raise self._wants_credentials()
        self._has_let_us_in = True
        return response

    async def check(self) -> None:
        """After a timeout: was it the proxy that could not be reached, and not the host?"""
        await self._checks.share(None, self._connect)

    async def _connect(self) -> None:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                _, writer = await asyncio.open_connection(self._url.raw_host, self._url.port)
        except OSError as error:
            raise self._is_down(error) from None
        writer.close()

    def _is_challenge(self, response: aiohttp.ClientResponse) -> bool:
        """A site may answer 407 too, which must not end a job. A proxy does not pass on the site's challenge."""
        if response.status == 407:
            return "Proxy-Authenticate" in response.headers or not self._has_let_us_in
        # Tinyproxy answers a wrong password with 401, as if it were the site.
        return not self._has_let_us_in and 'realm="Tinyproxy"' in response.headers.get("WWW-Authenticate", "")

    def _is_down(self, error: OSError) -> ProxyFailed:
        cause = "cannot be reached"
        if isinstance(error, aiohttp.ClientSSLError):
            cause = "has no valid certificate, or does not speak TLS and needs http:// in its URL"
        return ProxyFailed(f"The proxy {self._url} {cause}. Check {self._variable}.")

    def _wants_credentials(self) -> ProxyFailed:
        if self._headers:
            return ProxyFailed(f"The proxy {self._url} refuses the user and password in {self._variable}.")
        return ProxyFailed(f"The proxy {self._url} wants a user and password. Put them in the URL in {self._variable}.")


class Proxies:
    def __init__(self) -> None:
        self._named = getproxies_environment()
        self._proxies: dict[str, Proxy] = {}
        self._direct = [entry.removeprefix("*.") for entry in self._named.get("no", "").replace(",", " ").split()]
        self._direct_networks = []
        for entry in self._direct:
            with suppress(ValueError):
                self._direct_networks.append(ip_network(entry.strip("[]"), strict=False))

    def of(self, url: URL) -> Proxy | None:
        if url.scheme not in self._named or self._is_direct(url):
            return None
        if url.scheme not in self._proxies:
            self._proxies[url.scheme] = Proxy(f"{url.scheme}_proxy", self._named[url.scheme])
        return self._proxies[url.scheme]

    def _is_direct(self, url: URL) -> bool:
        with suppress(ValueError):
            if any(ip_address(url.raw_host or "") in network for network in self._direct_networks):
                return True
        place = f"{url.host_subcomponent}:{url.port}"
        return "*" in self._direct or proxy_bypass_environment(place, {"no": ",".join(self._direct)})

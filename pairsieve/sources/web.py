"""Source files behind http:// and https://, under the same address rule as images."""

import asyncio
import io
from functools import lru_cache, partial
from typing import IO, Any, cast
from urllib.parse import urlsplit

import aiohttp
from fsspec.implementations.http import HTTPFileSystem

from pairsieve.errors import Forbidden, InvalidInput, PairsieveError, Unavailable
from pairsieve.guards.access import Access
from pairsieve.guards.addresses import AddressRefused
from pairsieve.guards.connections import guarded_session
from pairsieve.guards.proxies import Proxies, ProxyFailed
from pairsieve.guards.urls import as_written
from pairsieve.sources.files import File

# A large shard may take hours, so only silence ends a request.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15, sock_read=60)
_FAULTS = (aiohttp.ClientError, asyncio.TimeoutError, OSError)


def web_file(url: str, access: Access) -> File:
    try:
        parts, sent = urlsplit(url), as_written(url)
    except ValueError as error:
        raise InvalidInput(f"The source is not a valid URL: {error}.", "source") from error
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    try:
        info = _file_system_for(url, access).info(str(sent))
    except FileNotFoundError as error:
        raise _explain(name, error, InvalidInput) from None
    return known_web_file(url, name, info["size"] or 0, access, f"{info.get('ETag')} {info.get('Last-Modified')}")


def known_web_file(url: str, name: str, size: int, access: Access, version: str = "") -> File:
    """It takes no request."""
    web, sent = _file_system_for(url, access), str(as_written(url))
    return File(
        name,
        size,
        partial(_Download.start, web, sent, name, size, ranged=False),
        version=version,
        open_ranged=partial(_open_ranged, web, sent, name, size),
        url=url,
    )


def _file_system_for(url: str, access: Access) -> Any:
    host = urlsplit(url).hostname
    return _file_system((*access.hosts, *([host] if access.paths is None and host else [])))


@lru_cache(maxsize=32)
def _file_system(hosts: tuple[str, ...]) -> Any:
    async def get_client(**_: Any) -> aiohttp.ClientSession:
        return guarded_session(hosts, Proxies())

    return HTTPFileSystem(get_client=get_client, timeout=_TIMEOUT, encoded=True, skip_instance_cache=True)


def _open_ranged(web: Any, url: str, name: str, size: int) -> IO[bytes] | None:
    if size < 2:
        return None
    file = _Download.start(web, url, name, size, ranged=True)
    try:
        file.seek(size - 1)
        file.read(1)
    except ValueError:  # how fsspec says that the server ignores Range
        return None
    file.seek(0)
    return file


class _Download(io.BufferedIOBase):
    """fsspec's HTTP file, with errors that leave out the URL's credentials and query."""

    def __init__(self, inner: Any, name: str, ranged: bool) -> None:
        self._inner, self._name, self._ranged = inner, name, ranged

    @classmethod
    def start(cls, web: Any, url: str, name: str, size: int, ranged: bool) -> IO[bytes]:
        try:
            inner = web.open(url, block_size=1 << 20 if ranged else 0, size=size)
        except _FAULTS as error:
            raise _explain(name, error, Unavailable) from None
        return cast(IO[bytes], cls(inner, name, ranged))

    def read(self, size: int | None = -1) -> bytes:
        try:
            return bytes(self._inner.read(size))
        except _FAULTS as error:
            raise _explain(self._name, error, Unavailable) from None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._ranged

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._inner.seek(offset, whence))

    def tell(self) -> int:
        return int(self._inner.tell())

    def close(self) -> None:
        self._inner.close()
        super().close()


def _explain(name: str, error: BaseException, kind: type[PairsieveError]) -> PairsieveError:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, AddressRefused):
            return Forbidden(f"{name} is at a private address. The operator can allow it with --allow-host.", "source")
        if isinstance(cause, ProxyFailed):
            return Unavailable(f"{name} cannot be read. {cause}")
        if isinstance(cause, aiohttp.ClientResponseError):
            who = "proxy" if isinstance(cause, aiohttp.ClientHttpProxyError) else "server"
            return kind(f"{name} cannot be read: the {who} answered {cause.status}.", "source")
        error, cause = cause, cause.__cause__
    return kind(f"{name} cannot be read: the connection failed or broke off ({type(error).__name__}).", "source")

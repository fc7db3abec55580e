"""Why a download failed: a reason for each way, in words that never repeat the URL and its credentials."""

import errno
import os
import re
import socket
import ssl
import time
from email.utils import mktime_tz, parsedate_tz

import aiohttp

from pairsieve.addresses import AddressRefused
from pairsieve.errors import BadRow, Unavailable

AGENT = "pairsieve"
MAX_REDIRECTS = 10

# What may go another way on another day, or with another --allow-host.
RETRYABLE = frozenset(
    {"address_refused", "dns_error", "connection_failed", "connection_lost", "tls_error", "timeout"}
    | {"bad_response", "too_many_redirects"}
    | {f"http_{status}" for status in range(100, 1000) if status != 410}
)
# Those of them that may pass within minutes.
TRANSIENT = frozenset(
    {"dns_error", "connection_failed", "connection_lost", "timeout"}
    | {f"http_{status}" for status in (408, 429, *range(500, 600))}
)

_MACHINE_FAULTS = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS}
_OPT_OUTS = {"noai", "noimageai", "noindex", "noimageindex"}
_DIRECTIVES_WITH_A_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}


class Passing(BadRow):
    """A failure that another try may get past, after `retry_after` seconds if the server named a time."""

    def __init__(self, reason: str, detail: str, retry_after: float = 0) -> None:
        super().__init__(reason, detail)
        self.retry_after = retry_after


def check_response(response: aiohttp.ClientResponse, honour_opt_outs: bool) -> None:
    """Raise if the status or the headers say that the body is not to be read."""
    status = response.status
    if not 200 <= status < 300:
        reason, detail = f"http_{status}", f"The server answered with HTTP status {status}."
        if reason in TRANSIENT:
            raise Passing(reason, detail, _seconds(response.headers.get("Retry-After", "")))
        raise BadRow(reason, detail)
    if honour_opt_outs:
        for header in response.headers.getall("X-Robots-Tag", ()):
            if directive := opt_out(header):
                raise BadRow("opted_out", f"The site opts out with 'X-Robots-Tag: {directive}'.")


def opt_out(header: str) -> str | None:
    """The directive of one X-Robots-Tag header that turns us away. `NAME:` aims those after it at one crawler."""
    agent = AGENT
    for part in header.lower().split(","):
        name, colon, rest = (text.strip() for text in part.partition(":"))
        if colon and name not in _DIRECTIVES_WITH_A_VALUE and re.fullmatch(r"[\w*.-]+", name):
            agent, name = name, rest
        if agent in (AGENT, "*") and (found := _OPT_OUTS.intersection(name.split())):
            return min(found)
    return None


def explain(error: aiohttp.ClientError | OSError | ValueError, timeout: float) -> BadRow | Unavailable:
    code = getattr(error, "errno", None)
    match error:
        case AddressRefused():
            return BadRow("address_refused", str(error))
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", "it is not valid").rstrip(".")
            return BadRow("tls_error", f"The certificate of {error.host} was refused: {cause}.")
        case ssl.SSLError():
            return BadRow("tls_error", "No TLS connection could be agreed with the server.")
        case OSError() if code in _MACHINE_FAULTS:
            return Unavailable(f"This machine cannot open a connection: {os.strerror(error.errno or 0)}. See `ulimit`.")
        case aiohttp.ClientConnectorDNSError():
            kind = Passing if code == socket.EAI_AGAIN else BadRow
            return kind("dns_error", f"No address was found for {error.host}.")
        case aiohttp.ClientConnectorError():
            cause = f": {os.strerror(code)}" if code else ""
            return Passing("connection_failed", f"No connection could be made to {error.host}:{error.port}{cause}.")
        case TimeoutError():
            return Passing("timeout", f"The download took more than {timeout:g} seconds.")
        case aiohttp.TooManyRedirects():
            return BadRow("too_many_redirects", f"The URL redirects more than {MAX_REDIRECTS} times.")
        case aiohttp.RedirectClientError():
            return BadRow("bad_url", "The URL redirects to one that is not a valid http or https URL.")
        case ValueError():
            return BadRow("bad_url", "The URL is not a valid http or https URL.")
        case aiohttp.ClientResponseError():
            return BadRow("bad_response", "The server's answer is not valid HTTP.")
    return Passing("connection_lost", "The connection ended, or turned to nonsense, before the whole file had come.")


def _seconds(retry_after: str) -> float:
    try:
        if date := parsedate_tz(retry_after):
            return max(0, mktime_tz(date) - time.time())
        return max(0, float(retry_after))
    except (ValueError, OverflowError):
        return 0

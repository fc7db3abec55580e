"""Why a download failed: a reason for each way, in words that never repeat the URL and its credentials."""

import errno
import os
import socket
import ssl
from contextlib import suppress

import aiohttp

from pairsieve.errors import BadRow, Unavailable
from pairsieve.guards.addresses import AddressRefused
from pairsieve.guards.proxies import ProxyFailed
from pairsieve_worker.images.download.retry_waits import seconds_to_wait

# Failures that a later run may get past, with time or with another --allow-host.
RETRYABLE = frozenset(
    {"address_refused", "dns_error", "connection_failed", "connection_lost", "tls_error", "timeout"}
    | {"bad_response", "too_many_redirects"}
    | {f"http_{status}" for status in range(100, 1000) if status != 410}
)
# Those of them that may clear up within minutes.
TRANSIENT = frozenset(
    {"dns_error", "connection_failed", "connection_lost", "timeout"}
    | {f"http_{status}" for status in (408, 429, *range(500, 600))}
)

_MACHINE_FAULTS = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS}
# Addresses set aside for documentation, which only a default route leads to.
_FAR_AWAY = {socket.AF_INET: "203.0.113.1", socket.AF_INET6: "2001:db8::1"}


# Finds in a failure's detail the host that did not answer, which after a redirect is not the URL's own.
SILENT_HOST = r"(?:was found for|could be made to) (?P<host>\S+?)(?:: |\.$|\. )"


class TransientFailure(BadRow):
    """A failure that another try may get past, after `retry_after` seconds if the server named a time."""

    def __init__(self, reason: str, detail: str, retry_after: float = 0) -> None:
        super().__init__(reason, detail)
        self.retry_after = retry_after


def check_status(response: aiohttp.ClientResponse) -> None:
    status = response.status
    if not 200 <= status < 300:
        reason, detail = f"http_{status}", f"The server answered with HTTP status {status}."
        if reason in TRANSIENT:
            raise TransientFailure(reason, detail, seconds_to_wait(response.headers.get("Retry-After", "")))
        raise BadRow(reason, detail)


def explain(error: aiohttp.ClientError | OSError | ValueError, timeout: float) -> BadRow | Unavailable:
    code = getattr(error, "errno", None)
    match error:
        case AddressRefused():
            return BadRow("address_refused", str(error))
        case ProxyFailed():
            return Unavailable(str(error))
        case aiohttp.ClientHttpProxyError():
            kind = TransientFailure if f"http_{error.status}" in TRANSIENT else BadRow
            return kind("connection_failed", f"The proxy made no connection to the host, and answered {error.status}.")
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", "it is not valid").rstrip(".")
            return BadRow("tls_error", f"The certificate of {error.host} was refused: {cause}.")
        case ssl.SSLError():
            return BadRow("tls_error", "No TLS connection could be agreed with the server.")
        case OSError() if code in _MACHINE_FAULTS:
            return Unavailable(f"This machine cannot open a connection: {os.strerror(error.errno or 0)}. See `ulimit`.")
        case aiohttp.ClientConnectorDNSError():
            kind = TransientFailure if code == socket.EAI_AGAIN else BadRow
            return kind("dns_error", f"No address was found for {error.host}.")
        case aiohttp.ClientConnectorError() if _is_offline(error.os_error):
            return Unavailable("This machine has no route to the internet. Check its network, or set https_proxy.")
        case aiohttp.ClientConnectorError():
            cause = f": {os.strerror(code)}" if code else ""
            return TransientFailure(
                "connection_failed", f"No connection could be made to {error.host}:{error.port}{cause}."
            )
        case TimeoutError():
            return TransientFailure("timeout", f"The download took more than {timeout:g} seconds.")
        case ValueError():
            return BadRow("bad_url", "The URL is not a valid http or https URL.")
        case aiohttp.ClientResponseError():
            return BadRow("bad_response", "The server's answer is not valid HTTP.")
    return TransientFailure(
        "connection_lost", "The connection ended, or turned to nonsense, before the whole file had come."
    )


def _is_offline(error: OSError) -> bool:
    """The errno alone cannot tell: a distant router may cause it, or a host that has only IPv6."""
    # The errors of several addresses come merged into one text.
    if not any(f"[Errno {code}]" in str(error) for code in (errno.ENETUNREACH, errno.ENETDOWN)):
        return False
    for family, address in _FAR_AWAY.items():
        # Connecting a UDP socket looks up the route, and sends nothing.
        with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((address, 9))
            return False
    return True

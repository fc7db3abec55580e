"""The address rule: connect only to the public internet, and to the hosts that the operator names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import aiohttp
from yarl import URL

from pairsieve.errors import InvalidInput

Target = str | IPv4Network | IPv6Network

# `is_global` passes these in some or all versions of Python. The last is Azure's platform endpoint.
_NOT_PUBLIC = [ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "224.0.0.0/4", "168.63.129.16")]
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_LOCALHOST: list[Target] = ["localhost", ip_network("127.0.0.1"), ip_network("::1")]
_HOST_AND_PORT = re.compile(r"(\[.+\]|[^:]+):(\d{1,5})")
# No top-level domain starts with a digit, and some resolvers read `0x7f.1` as an address.
_DOMAIN_NAME = re.compile(r"([a-z0-9_-]+\.)+([a-z][a-z0-9-]+)")
_PRIVATE_DOMAINS = {
    *("localhost", "localdomain", "local", "internal", "arpa"),
    *("intranet", "private", "corp", "home", "lan"),  # RFC 6762, appendix G
    *("svc", "consul"),
}


class AddressRefused(aiohttp.ClientError, OSError):
    """The rule refused a connection. As a `ClientError`, it leaves a session's request unwrapped."""


def is_public(address: str | IPv4Address | IPv6Address) -> bool:
    """Whether an address is one host on the public internet. An IPv6 wrapper is judged by the IPv4 address in it."""
    ip = ip_address(address)
    if isinstance(ip, IPv4Address):
        return ip.is_global and not any(ip in block for block in _NOT_PUBLIC)
    if wrapped := IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour:
        return is_public(wrapped)
    return ip in _GLOBAL_UNICAST and ip.is_global and not ip.teredo


class AddressRule:
    """Each of `allowed_hosts` is a host name, an address or a CIDR block, with or without `:PORT`."""

    def __init__(self, allowed_hosts: Sequence[str]) -> None:
        self._allowed = [allowed for entry in allowed_hosts for allowed in _parse(entry)]

    def permits(self, host: str, address: str, port: int) -> bool:
        """Whether a URL that names `host` may be fetched from the `address` that it resolved to."""
        ip, name = ip_address(address), host.lower().rstrip(".")
        return is_public(ip) or any(
            only_port in (None, port) and (name == target if isinstance(target, str) else ip in target)
            for target, only_port in self._allowed
        )

    def permits_name(self, host: str, port: int) -> bool:
        """Whether a name that has no address here may be left to a proxy: an allowed one, or one of a public form."""
        name = host.lower().rstrip(".")
        if (match := _DOMAIN_NAME.fullmatch(name)) and match[2] not in _PRIVATE_DOMAINS:
            return True
        return any(target == name and only_port in (None, port) for target, only_port in self._allowed)


def _parse(entry: str) -> list[tuple[Target, int | None]]:
    match = _HOST_AND_PORT.fullmatch(entry)
    host, port = (match[1], int(match[2])) if match else (entry, None)
    with suppress(ValueError):
        return [(ip_network(host.strip("[]"), strict=False), port)]
    with suppress(ValueError):
        if re.fullmatch(r"[\w.-]+", host) and (name := URL.build(host=host.rstrip(".")).raw_host):
            return [(target, port) for target in (_LOCALHOST if name == "localhost" else [name])]
    raise InvalidInput(
        f"--allow-host cannot use '{entry}'. Give a host name, an address or a CIDR block, "
        "such as images.internal, 127.0.0.1:8000 or 10.0.0.0/8."
    )

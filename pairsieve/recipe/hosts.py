"""Host names in one spelling, whether they come from a list or from a URL."""

import re
from collections.abc import Container
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote

import idna

# Of a URL, or of text that starts with the host. Arrow's RE2 and `re` read it alike.
HOST_IN_URL = r"^\s*(?:(?:[A-Za-z][A-Za-z0-9+.-]*:)?//)?(?:[^/?#]*@)?(?P<host>\[[^\]/]*\]|[^/?#:]*)"
_HOST_IN_URL = re.compile(HOST_IN_URL)
_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_LONGEST = 253  # of a name in the DNS


def normal_host(written: str) -> str:
    """In lower case, with no final dot, and in Punycode."""
    host = unquote(written).strip()[-_LONGEST - 1 :].lower()
    if host.startswith("["):
        with suppress(ValueError):
            return f"[{ip_address(host.strip('[]'))}]"
    if not host.isascii():
        with suppress(UnicodeError):  # label by label, since `idna.encode` refuses names that browsers open
            labels = idna.uts46_remap(host, std3_rules=False).split(".")
            host = ".".join(one if one.isascii() else f"xn--{one.encode('punycode').decode()}" for one in labels)
    return host.rstrip(".")


def host_of(url: str) -> str:
    found = _HOST_IN_URL.match(url)
    return normal_host(found["host"]) if found else ""


def is_address(text: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(text))
    return False


def listed_host(entry: str) -> str:
    """The host that an entry of a list stands for. Raises `ValueError` if it is none."""
    name = entry.strip().removeprefix("*.").removeprefix(".")
    host = host_of(f"[{name}]" if ":" in name and is_address(name) else name)
    is_range = "/" in name and "//" not in name and is_address(name.partition("/")[0])
    if is_range or not (_NAME.fullmatch(host) or is_address(host.strip("[]"))):
        raise ValueError(f"{entry[:80]!r} is not a host name, an address or a URL")
    return host


def listing(host: str, listed: Container[str]) -> str | None:
    """The entry that is `host`, or a domain above it."""
    while host and host not in listed:
        host = host.partition(".")[2]
    return host or None

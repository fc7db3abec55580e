"""A file of domains, as block lists are published and saved."""

import codecs
import re

from pairsieve.errors import InvalidInput, TooLarge
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.recipe.hosts import is_address, listed_host
from pairsieve.sources.files import File, faults_of, read_head, reporting_damage
from pairsieve.sources.listing import find_files

# Nearly every line is this, which needs no closer look.
_PLAIN = re.compile(r"(?:(?:0\.0\.0\.0|127\.0\.0\.1)[ \t]+)?((?:[a-z0-9_-]{1,63}\.){1,20}[a-z][a-z0-9-]{1,62})")
# In an Adblock list, `example.com##.banner` hides a banner: it is no comment, and blocks no host.
_COMMENT = re.compile(r"^(?:[!;#]|//|\[adblock).*|\s(?:#|;|// ).*|(?<!#)#(?![#@?$]).*")
_ADBLOCK = re.compile(r"\|\|([^/^$*]+)\^")
_HEADER = re.compile(r"(?:domain|host|hostname|url|site|website|name)s?")
_OF_THIS_MACHINE = re.compile(r"local|localhost(?:\.localdomain)?|broadcasthost|ip6-[a-z]+|0\.0\.0\.0")


def host_files(path: str, access: Access, field: str) -> list[File]:
    with faults_of(field):
        return find_files(path, access)[0]


def read_hosts(path: str, access: Access, limits: Limits, field: str) -> list[str]:
    """Each once. A line that is not understood refuses the file, since skipping it would let its host in."""
    with faults_of(field):
        hosts = [host for file in host_files(path, access, field) for host in _hosts(file.name, _text(file, limits))]
    if not hosts:
        raise InvalidInput(f"{path} lists no hosts.", field)
    return list(dict.fromkeys(hosts))


def _text(file: File, limits: Limits) -> str:
    with reporting_damage(file.name):
        data = read_head(file, limits, limits.json_bytes + 1)
    if len(data) > limits.json_bytes:
        raise TooLarge(f"{file.name} is over the limit of {limits.json_bytes:,} bytes (PAIRSIEVE_LIMITS__JSON_BYTES).")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell's `>` writes
    return data.decode("utf-16" if is_wide else "utf-8", "replace").replace("\N{BYTE ORDER MARK}", "")


def _hosts(name: str, text: str) -> list[str]:
    hosts: list[str] = []
    for number, line in enumerate(text.lower().splitlines(), 1):
        if plain := _PLAIN.fullmatch(line):
            hosts.append(plain[1])
            continue
        try:
            hosts += [listed_host(entry) for entry in _entries(line) if hosts or not _HEADER.fullmatch(entry)]
        except ValueError as error:
            fix = "Write one on each line, in UTF-8, and start comments with #."
            raise InvalidInput(f"Line {number} of {name}: {error}. {fix}") from error
    return hosts


def _entries(line: str) -> list[str]:
    line = _COMMENT.sub("", line.strip()).strip(" \t,;")
    if adblock := _ADBLOCK.fullmatch(line):
        return [adblock[1]]
    words = [word.strip("\"',;") for word in (line if "//" in line else re.sub("[,;]", " ", line)).split()]
    words = [word for word in words if word]
    if len(words) > 1 and is_address(words[0]) and not is_address(words[1]):  # a line of a hosts file
        words = words[1:]
    elif len(words) > 1 and not all("." in word for word in words):  # "example.com shop" must not block .shop
        raise ValueError(f"{line[:80]!r} holds more than host names")
    if "//" not in line and ("#" in line or "@" in line):
        raise ValueError(f"{line[:80]!r} is not a host name, an address or a URL")
    return [word for word in words if not _OF_THIS_MACHINE.fullmatch(word)]

"""How a site says that its images are not to be taken: in the headers of an answer, and in robots.txt (RFC 9309)."""

import codecs
import re
import zlib
from functools import lru_cache

import aiohttp
from protego import Protego
from yarl import URL

from pairsieve.errors import BadRow
from pairsieve.guards.connections import AGENT

# The RFC requires a crawler to read at least this much.
ROBOTS_BYTES = 500 * 1024

_OPT_OUTS = {"noai", "noimageai", "noml", "noindex", "noimageindex", "none"}
_DIRECTIVE_WITH_A_VALUE = re.compile(r"(max-snippet|max-(image|video)-preview|unavailable_after)\s*:\s*[^\s,]*")
_AGENT_LINE = re.compile(r"user[\s-]*agent[\s:]*(\*(?!\S)|[\w-]*)", re.IGNORECASE)
# Rule lines, in the spellings that Protego knows. Other lines are dropped, since many sites answer with a web page.
_RULE_LINE = re.compile(r"allow|dia?s+a?l+[oa]w|crawl.delay|request.rate|visit.time", re.IGNORECASE)


def check_headers(response: aiohttp.ClientResponse) -> None:
    for header in response.headers.getall("X-Robots-Tag", ()):
        if directive := opt_out(header):
            raise BadRow("opted_out", f"The site opts out with 'X-Robots-Tag: {directive}'.")
    # A header that is set twice may arrive as a list.
    if "1" in re.split(r"[\s,]+", ",".join(response.headers.getall("tdm-reservation", ()))):
        raise BadRow("opted_out", "The site opts out with 'tdm-reservation: 1'.")


def opt_out(header: str) -> str | None:
    """The directive of one X-Robots-Tag header that opts out, if any. `NAME:` aims those after it at one crawler."""
    agent = AGENT
    for part in _DIRECTIVE_WITH_A_VALUE.sub("", header.lower()).split(","):
        name, colon, rest = (text.strip() for text in part.partition(":"))
        if colon and re.fullmatch(r"[\w*.-]+", name):
            agent, name = name, rest
        if agent in (AGENT, "*") and (found := _OPT_OUTS.intersection(name.split())):
            return min(found)
    return None


def pack_robots(file: bytes) -> bytes:
    """The rules of a robots.txt, small enough to keep for every site of a job."""
    is_utf16 = file.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = file[:ROBOTS_BYTES].decode("utf-16" if is_utf16 else "utf-8-sig", "replace").splitlines()
    if len(file) > ROBOTS_BYTES:
        lines.pop()  # a rule that is cut short would match other paths
    return zlib.compress("\n".join(filter(None, map(_plain_line, lines))).encode())


def check_robots(rules: bytes, url: URL) -> None:
    if rules and not _parse(rules).can_fetch(f"http://site{url.raw_path_qs}", AGENT):
        raise BadRow("opted_out", f"The robots.txt of {url.host} disallows this URL.")


def _plain_line(line: str) -> str:
    """Renames all other crawlers to `other`: Protego would match `pair` to us, and copy each rule for each name."""
    line = line.partition("#")[0].strip()
    if match := _AGENT_LINE.match(line):
        return f"user-agent:{match[1] if match[1].lower() in (AGENT, '*') else 'other'}"
    return line if _RULE_LINE.match(line) else ""


@lru_cache(maxsize=64)
def _parse(rules: bytes) -> Protego:
    return Protego.parse(zlib.decompress(rules).decode())

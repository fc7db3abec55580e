"""URLs as they go on the wire. A signature covers the exact characters, so nothing is unquoted or quoted anew."""

import re
from urllib.parse import quote

from yarl import URL

# What browsers leave as it is.
_PLAIN_IN_PATH = "!$%&'()*+,/:;=@[]|"
_PLAIN_IN_QUERY = _PLAIN_IN_PATH + "?\\^`{}"
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def as_written(text: str) -> URL:
    """Quotes only what cannot be sent as it is. Raises `ValueError` unless it is an http or https URL."""
    written = URL(text.strip(), encoded=True)
    site = URL(f"{written.scheme}://{written.raw_authority}")
    if site.scheme not in ("http", "https") or not site.raw_host:
        raise ValueError("not an http or https URL")
    path, query = _quote(written.raw_path, _PLAIN_IN_PATH), _quote(written.raw_query_string, _PLAIN_IN_QUERY)
    # Joining resolves `..`.
    return site.join(URL.build(path=path, query_string=query, encoded=True))


def redirected(url: URL, location: str) -> URL:
    """Where a `Location` header leads. The URL's credentials go along only within its own site."""
    link = URL(location.strip(), encoded=True)
    if not link.scheme and link.raw_path and not link.raw_path.startswith("/"):
        # yarl would unquote the folder, and urllib would merge slashes.
        path = f"{url.raw_path.rpartition('/')[0]}/{link.raw_path}"
        link = URL.build(path=path, query_string=link.raw_query_string, encoded=True)
    target = as_written(str(url.join(link)))
    if target.raw_user is None and site_of(target) == site_of(url):
        return target.with_user(url.user).with_password(url.password)
    return target


def site_of(url: URL) -> str:
    return f"{url.scheme}://{url.host_port_subcomponent}"


def _quote(part: str, plain: str) -> str:
    # A header's bytes that are not UTF-8 arrive as surrogates.
    return quote(_STRAY_PERCENT.sub("%25", part), plain, errors="surrogateescape")

"""What a manifest's image cell stands for: a URL, a path, base64 or the bytes themselves."""

import binascii
import math
import posixpath
import re
import string
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urljoin

from pairsieve.errors import BadRow, Forbidden
from pairsieve.guards.access import SCHEME, WEB, Access
from pairsieve.sources.fetch import too_large
from pairsieve.sources.tables import Row

# How JPEG, PNG, GIF, WebP, TIFF, BMP, and AVIF or HEIC files begin in base64. No dot follows, unlike in a file name.
_BASE64 = re.compile(r"([/_]9j[/_]|iVBORw|R0lGOD|UklGR|SUkqA|TU0AK|Qk[0-3]|AAAA..Z0eX)[^.]{24,}\Z")
_URL_SAFE = str.maketrans("-_", "+/", string.whitespace)
_LONGEST_PATH = 4_096


def reference(value: Any, manifest: str, access: Access, max_bytes: int) -> Row:
    """The row for one cell of the file `manifest`, with its image or the reason why it has none."""
    if type(value) is str and value.startswith(WEB):
        return Row(value.rstrip())
    try:
        if isinstance(value, dict):  # Hugging Face's {bytes, path}
            value = value.get("bytes") or value.get("path") or value.get("url") or value.get("src")
        if isinstance(value, str):
            value = value.strip()
            if value[:5].lower() == "data:" or _BASE64.match(value) or len(value) > _LONGEST_PATH:
                value = decode_inline(value)
            elif value:
                return Row(access.check_row(beside(manifest, value), manifest))
        if isinstance(value, bytes):
            if len(value) > max_bytes:
                raise too_large(len(value), max_bytes)
            return Row(data=value)
    except Forbidden as error:
        return Row().fail("load", BadRow("path_not_allowed", str(error)))
    except BadRow as error:
        return Row().fail("load", error)
    if value is None or isinstance(value, str) or (isinstance(value, float) and math.isnan(value)):
        return Row()
    detail = f"The image is given as {type(value).__name__}, not as a URL, a path, base64 or bytes."
    return Row().fail("read", BadRow("invalid_image_field", detail))


def beside(manifest: str, path: str) -> str:
    """Where `path` points when the file `manifest` says it."""
    if SCHEME.match(path):
        return path
    path = path.replace("\\", "/")
    if manifest.startswith(WEB):
        return urljoin(manifest, quote(path, safe="/%?=&"))
    return posixpath.join(manifest[: manifest.rfind("/") + 1], path)


def decode_inline(text: str) -> bytes:
    """The bytes in a `data:` URL, or in base64 of either alphabet, wrapped or not and padded or not."""
    if text[:5].lower() == "data:":
        header, _, text = text.partition(",")
        if not header.lower().endswith(";base64"):
            return unquote_to_bytes(text)
        text = unquote_to_bytes(text).decode("latin-1")
    text = text.translate(_URL_SAFE).rstrip("=")
    try:
        return binascii.a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError as error:
        raise BadRow("invalid_base64", f"The image is not valid base64: {error}.") from error

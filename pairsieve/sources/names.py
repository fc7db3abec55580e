"""Finding the image, caption and key among a source's columns."""

import re
from collections.abc import Collection
from functools import lru_cache

from pairsieve.errors import InvalidInput
from pairsieve.schema.rows import Columns

IMAGE_EXTENSIONS = frozenset(
    ("jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "gif", "avif", "heic", "heif", "tif", "tiff", "bmp")
)

# Earlier groups win. Two columns of one group are equally likely, so the user must choose.
USUAL = {
    "image": (
        ("image", "img", "jpg", "jpeg", "png", "webp", "imagebytes", "imagebase64"),
        ("imagepath", "imgpath", "filepath"),
        ("filename", "imagefile"),
        ("imageurl", "imgurl"),
        ("url",),
        ("imagename", "path", "file"),
    ),
    "caption": (
        ("caption",),
        ("captions", "text", "txt", "prompt", "alt", "alttext"),
        ("description",),
        ("title",),
    ),
    "key": (("key",), ("uid",), ("id",)),
}


class AmbiguousColumns(InvalidInput):
    """The file is a table of pairs, but the user must say which column to read."""


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """`Image URL`, `image_url` and `imageUrl` are one name."""
    return re.sub(r"[\W_]+", "", name).lower() or name


def candidates(role: str, names: Collection[str], columns: Columns) -> list[str]:
    """The columns that could play `role`: one, unless it is absent or ambiguous."""
    wanted = getattr(columns, role)
    if wanted in names:
        return [name for name in names if name == wanted]
    for group in USUAL[role] if wanted is None else [(fold(wanted),)]:
        if found := [name for name in names if fold(name) in group]:
            return found
    return []


def find_columns(file: str, names: Collection[str], columns: Columns) -> Columns:
    """The columns to read, in the source's own spelling."""
    found = {}
    for role in USUAL:
        options, wanted = candidates(role, names, columns), getattr(columns, role)
        if len(options) > 1:
            cause = f"{file} has more than one {role} column: {' and '.join(map(repr, options))}."
            raise refusal(cause, names, role, AmbiguousColumns)
        if wanted is not None and not options:
            raise refusal(f"{file} has no column {wanted!r}.", names, role)
        found[role] = options[0] if options else None
    if found["image"] is None and found["caption"] is None:
        raise refusal(f"{file} has no image or caption column under a usual name.", names, "caption")
    return Columns(**found)


def refusal(cause: str, names: Collection[str], role: str, kind: type[InvalidInput] = InvalidInput) -> InvalidInput:
    seen = ", ".join(repr(name[:60]) for name in list(names)[:40]) or "none"
    fix = f"Name the right one with --{role}-col (columns.{role} in a request)."
    return kind(f"{cause} Columns seen: {seen}. {fix}", f"columns.{role}")

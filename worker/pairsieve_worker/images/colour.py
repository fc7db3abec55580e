"""Embedded ICC profiles: finding them, and converting their colours to sRGB."""

import hashlib
import io
import struct
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image, ImageCms
from PIL.ImageFile import ImageFile

Conversion = Callable[[Image.Image], Image.Image]

_SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
_GREYS = Image.frombytes("L", (256, 1), bytes(range(256)))
_COLOURS = Image.fromarray((np.indices((16, 16, 16), np.uint8) * 17).T.reshape(64, 64, 3))
# sRGB goes by many names, so a profile is recognised by its effect. In real files, its variants move `_COLOURS` by
# 0.01 levels on average, and the nearest other profile by 3.8. Encoding a JPEG again costs about this much.
_SAME_LEVELS = 1
_MOST_CACHED = 64
_conversions: dict[tuple[bytes, str], Conversion | None] = {}
_GIF_PROFILE = b"\x21\xff\x0bICCRGBG1012"


def conversion(file: ImageFile, data: bytes) -> Conversion | None:
    """From the file's pixels, as RGB or CMYK, to sRGB. None if they are that already, or the profile is of no use."""
    profile = _profile(file, data)
    if not profile or not isinstance(profile, bytes):
        return None
    key = hashlib.sha256(profile).digest(), file.mode
    if key in _conversions:
        return _conversions[key]
    if len(_conversions) >= _MOST_CACHED:
        _conversions.clear()
    try:
        return _conversions.setdefault(key, _build(profile, file.mode))
    except (OSError, ImageCms.PyCMSError):
        return _conversions.setdefault(key, None)


def without_profile(data: bytes) -> bytes:
    """Pillow refuses a whole JPEG or PNG if the wrapping of its profile is damaged."""
    if data.startswith(b"\x89PNG") and (kind := data.find(b"iCCP", 0, data.find(b"IDAT"))) > 0:
        return data[: kind - 4] + data[kind + 8 + int.from_bytes(data[kind - 4 : kind]) :]
    return data.replace(b"ICC_PROFILE\0", bytes(12))


def _build(profile: bytes, mode: str) -> Conversion | None:
    """As in browsers, a profile for other channels than the image has is ignored."""
    space = profile[16:20]
    transform = partial(ImageCms.buildTransform, ImageCms.ImageCmsProfile(io.BytesIO(profile)), _SRGB)
    if space == b"CMYK" and mode == "CMYK":
        return transform("CMYK", "RGB").apply
    if space == b"GRAY" and Image.getmodebase(mode) == "L":
        greys = transform("L", "RGB").apply(_GREYS)
        table = b"".join(band.tobytes() for band in greys.split())
        return (lambda image: image.point(list(table))) if _differ(greys, _GREYS.convert("RGB")) else None
    if space == b"RGB " and mode not in ("CMYK", "LAB"):
        convert = transform("RGB", "RGB").apply
        return convert if _differ(convert(_COLOURS), _COLOURS) else None
    return None


def _differ(first: Image.Image, second: Image.Image) -> bool:
    return bool(np.abs(np.asarray(first, int) - np.asarray(second, int)).mean() > _SAME_LEVELS)


def _profile(file: ImageFile, data: bytes) -> object:
    """Pillow finds all but those of BMP and GIF, and those behind a JPEG's frame header."""
    if file.format == "BMP" and data[14:18] == struct.pack("<I", 124) and data[70:74] == b"DEBM":
        offset, size = struct.unpack_from("<II", data, 126)
        return data[14 + offset : 14 + offset + size]
    if file.format == "GIF" and (start := data.find(_GIF_PROFILE, 0, file.tile[0].offset)) > 0:
        stream = io.BytesIO(data[start + len(_GIF_PROFILE) : file.tile[0].offset])
        return b"".join(iter(lambda: stream.read(int.from_bytes(stream.read(1))), b""))
    return file.info.get("icc_profile") or b"".join(part[14:] for part in sorted(getattr(file, "icclist", [])))

"""A Pillow image as an image file. Pillow is not imported: whoever holds an image has done that."""

import io
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pairsieve.errors import BadRow

_ORIENTATION = 0x0112
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")
_STORED_AS = {"La": "LA", "PA": "RGBA", "RGBa": "RGBA", "RGBX": "RGB", "YCbCr": "RGB", "HSV": "RGB"}


def is_image(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def image_file(image: Any) -> bytes:
    """The file that it was opened from, if that still shows the same. Else its pixels, without loss."""
    try:
        return _original(image) or _encoded(image)
    except MemoryError:
        raise
    except Exception as error:  # Pillow's readers raise nearly anything
        raise BadRow("invalid_image_field", f"The Pillow image cannot be read: {error!r}.") from error


def _original(image: Any) -> bytes | None:
    with suppress(OSError, ValueError):  # the file is closed, gone or replaced
        if data := _file_of(image):
            with sys.modules["PIL.Image"].open(io.BytesIO(data)) as original:
                return data if _shows_the_same(image, original) else None
    return None


def _file_of(image: Any) -> bytes | None:
    if (stream := getattr(image, "fp", None)) and not stream.closed:
        position = stream.tell()
        stream.seek(0)
        data: bytes = stream.read()
        stream.seek(position)
        return data
    return Path(image.filename).read_bytes() if getattr(image, "filename", None) else None


def _shows_the_same(image: Any, original: Any) -> bool:
    """`thumbnail`, `paste` and others change an image in place. One that is not decoded yet is left so."""
    if image.tell() == 0 and image.tile:
        return _traits(image) == _traits(original)
    original.load()
    return _traits(image) == _traits(original) and _pixels(image) == _pixels(original)


def _traits(image: Any) -> tuple[Any, ...]:
    return image.size, image.mode, _orientation(image), image.info.get("icc_profile"), image.info.get("transparency")


def _pixels(image: Any) -> tuple[bytes, list[int] | None]:
    return image.tobytes(), image.getpalette()


def _orientation(image: Any) -> int:
    with suppress(Exception):  # broken EXIF does not spoil the pixels
        # PNG's own method would decode the image.
        if (orientation := sys.modules["PIL.Image"].Image.getexif(image).get(_ORIENTATION)) in range(1, 9):
            return int(orientation)
    return 1


def _encoded(image: Any) -> bytes:
    image.load()
    file, exif = io.BytesIO(), sys.modules["PIL.Image"].Exif()
    if (orientation := _orientation(image)) > 1:
        exif[_ORIENTATION] = orientation
    options = {"exif": exif, "icc_profile": image.info.get("icc_profile")}
    if image.mode in _STORED_AS:
        image = image.convert(_STORED_AS[image.mode])
    if image.mode in _PNG_MODES:
        image.save(file, "PNG", compress_level=1, **options)
    else:
        image.save(file, "TIFF", compression="raw", **options)
    return file.getvalue()

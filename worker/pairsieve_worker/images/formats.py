"""An image file's bytes to Pillow's reader of them, or to the reason why they cannot be read."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import pillow_heif
from PIL import AvifImagePlugin, BmpImagePlugin, GifImagePlugin, Image, PngImagePlugin, WebPImagePlugin
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile

from pairsieve.errors import BadRow
from pairsieve_worker.images import colour, jpeg

# Pillow can open many more, and hands some of them to other programs.
# A folder or tar is searched by the extensions in `pairsieve.sources.names`.
_READERS: list[type[ImageFile]] = [
    JpegImageFile,
    PngImagePlugin.PngImageFile,
    WebPImagePlugin.WebPImageFile,
    GifImagePlugin.GifImageFile,
    AvifImagePlugin.AvifImageFile,
    pillow_heif.HeifImageFile,
    TiffImageFile,
    BmpImagePlugin.BmpImageFile,
]


class Opened(NamedTuple):
    file: ImageFile
    data: bytes
    scan: int
    """The offset at which a JPEG's header ends."""
    to_srgb: colour.Conversion | None


@contextmanager
def opened(data: bytes, max_pixels: int) -> Iterator[Opened]:
    """What goes wrong inside the block is the file's fault."""
    _set_up_pillow()
    try:
        try:
            image, scan = _read_header(data)
        except (SyntaxError, ValueError):
            image, scan = _read_header(colour.without_profile(data))
        if image.width * image.height > max_pixels:
            size = f"{image.width} x {image.height}"
            raise BadRow("too_many_pixels", f"The image has {size} pixels; the limit is {max_pixels:,} in all.")
        if isinstance(image, JpegImageFile) and not jpeg.has_end(data, scan):
            raise EOFError
        yield Opened(image, data, scan, colour.conversion(image, data))
    except (BadRow, MemoryError):
        raise
    except Exception as error:  # Pillow's readers raise nearly every built-in type
        raise _explain(data, error) from error


@cache
def _set_up_pillow() -> None:
    """Only in a process that decodes. The library's caller does not, and keeps its own settings."""
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    Image.MAX_IMAGE_PIXELS = None  # `max_pixels` takes its place
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # about metadata, one for each odd file


def _read_header(data: bytes) -> tuple[ImageFile, int]:
    """As `Image.open` does, but keeping the reader's own account of what is wrong."""
    failure: Exception | None = None
    for reader in _READERS:
        _, accepts = Image.OPEN[reader.format or ""]
        if accepts and accepts(data[:16]):
            try:
                stream = io.BytesIO(data)
                return reader(stream), stream.tell()
            except SyntaxError as error:  # AVIF and HEIC share a signature, so the next may yet succeed
                failure = error
    if failure:
        raise failure
    if not data:
        raise BadRow("empty", "The file has 0 bytes.")
    if re.search(rb"<(!doctype html|html|head|body|title)\b", data[:1024], re.IGNORECASE):
        raise BadRow("not_an_image", "The file is an HTML page, not an image.")
    raise BadRow("not_an_image", "The file is not a JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP image.")


def _explain(data: bytes, error: Exception) -> BadRow | MemoryError:
    message = str(error).strip(". \n")
    # libheif also calls it an allocation error when a damaged file asks for more than its limits allow.
    if re.search("out of memory|memory allocation error(?!: security limit)", message, re.IGNORECASE):
        return MemoryError(message)
    if (
        isinstance(error, EOFError)
        or re.search("truncated|end of file", message, re.IGNORECASE)
        or (data.startswith(jpeg.START) and jpeg.END not in data)
        or (data.startswith(b"RIFF") and len(data) < 8 + int.from_bytes(data[4:8], "little"))
    ):
        return BadRow("truncated", f"The file ends after {len(data):,} bytes, before the image does.")
    return BadRow("undecodable", f"The image cannot be decoded: {message}.")

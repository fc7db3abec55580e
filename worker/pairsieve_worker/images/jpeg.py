"""What a JPEG's bytes show before it is decoded. Decoders hide damage, each in its own way."""

import re
import struct

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

START = b"\xff\xd8\xff"
END = b"\xff\xd9"
_HUFFMAN_TABLE = b"\xff\xc4"
_EXIF = re.compile(rb"\xff\xe1(?=..Exif\0\0)", re.DOTALL)
_COMMENT = b"\xff\xfe"
_RESTARTS = frozenset(range(0xD0, 0xD8))
# (id, horizontal, vertical) of Y, Cb and Cr in 4:4:4, 4:2:2 and 4:2:0.
_ORDINARY_SAMPLING = [[(1, *luma), (2, 1, 1), (3, 1, 1)] for luma in ((1, 1), (2, 1), (2, 2))]


def has_end(data: bytes, scan: int) -> bool:
    """Whether the end marker follows the compressed data, which starts at `scan`. An EXIF thumbnail has its own."""
    return data.rfind(END, scan) >= 0


def has_one_scan(image: JpegImageFile, data: bytes, scan: int) -> bool:
    """Whether the first scan holds the whole image: it is not progressive, and covers every channel."""
    length = 6 + 2 * image.layers
    header = struct.pack(">HHB", 0xFFDA, length, image.layers)
    return "progressive" not in image.info and data.startswith(header, scan - length - 2)


def is_plain(image: JpegImageFile, data: bytes, scan: int) -> bool:
    """Whether this is baseline YCbCr whose one scan runs unbroken to an end marker in the file's last two bytes."""
    baseline_frame = struct.pack(">HHBHHB", 0xFFC0, 17, 8, image.height, image.width, 3)
    frame = data.rfind(baseline_frame, 0, scan)
    return (
        frame >= 0
        and [layer[:3] for layer in image.layer] in _ORDINARY_SAMPLING
        and image.info.get("adobe_transform", 1) == 1
        and data.rfind(_HUFFMAN_TABLE, 0, scan) >= 0
        and has_one_scan(image, data, scan)
        and data.endswith(END)
        and _RESTARTS.issuperset(_markers(data, scan)[:-1])
    )


def without_end(data: bytes, scan: int) -> bytes:
    """The file up to its end marker, and a few bytes for the decoder to read ahead into."""
    return data[: data.find(END, scan)] + bytes(16)


def without_exif(data: bytes) -> bytes:
    """A plain file with its EXIF marked as a comment, so that no decoder turns it by a tag that Pillow passed over."""
    return _EXIF.sub(_COMMENT, data)


def _markers(data: bytes, scan: int) -> bytes:
    stream = np.frombuffer(data, np.uint8, offset=scan)
    return bytes(stream[1:][(stream[:-1] == 0xFF) & (stream[1:] != 0)].data)

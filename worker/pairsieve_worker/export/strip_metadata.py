"""A JPEG with only the segments that decoding needs. The compressed data is not touched."""

import re

from pairsieve_worker.images.jpeg import END

_START = b"\xff\xd8"
_SCAN, _END = 0xDA, 0xD9
# Frame headers, the tables for Huffman, arithmetic coding and quantisation, the restart interval, and scans.
_NEEDED = frozenset({*range(0xC0, 0xD0), 0xDB, 0xDD, _SCAN} - {0xC8})
_METADATA = frozenset({*range(0xE0, 0xF0), 0xFE})
# Inside compressed data, 0xFF is followed by zero or a restart marker. Any marker may be padded with 0xFF.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")


def stripped(data: bytes) -> bytes | None:
    """None if the file is so damaged that its metadata cannot be told from its pixels."""
    parts, position, has_scan = [_START], len(_START), False
    while marker := _MARKER.search(data, position):
        start, kind = marker.start(), data[marker.start() + 1]
        if has_scan and start > position:  # decoders skip stray bytes in the header, but later they mean damage
            return None
        if kind == _END:
            return b"".join([*parts, END]) if has_scan else None
        position = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        if kind == _SCAN and (after := _MARKER.search(data, position)):
            position, has_scan = after.start(), True
        if kind in _NEEDED:
            parts.append(data[start:position])
        elif kind in _METADATA:
            parts.append(_colour_model(kind, data[start + 4 : position]))
        else:
            return None
        while has_scan and data.startswith(b"\xff\xff", position):
            position += 1
    return None


def _colour_model(kind: int, content: bytes) -> bytes:
    """The fixed fields of the JFIF and Adobe segments, which say whether the channels are YCbCr or RGB."""
    if kind == 0xE0 and content.startswith(b"JFIF\0") and len(content) >= 14:
        return b"\xff\xe0\0\x10" + content[:12] + b"\0\0"  # a thumbnail of no size
    if kind == 0xEE and content.startswith(b"Adobe") and len(content) >= 12:
        return b"\xff\xee\0\x0e" + content[:12]
    return b""


def with_exif(jpeg: bytes, exif: bytes) -> bytes:
    """`jpeg` is stripped, or fresh from the encoder. A JFIF segment has to stay first."""
    if not exif:
        return jpeg
    place = 20 if jpeg.startswith(b"\xff\xe0", 2) else 2
    return b"".join([jpeg[:place], b"\xff\xe1", (len(exif) + 2).to_bytes(2), exif, jpeg[place:]])

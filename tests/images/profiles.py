"""Small ICC profiles, and the sRGB colours that their definitions give."""

import itertools
import struct

import numpy as np

WHITE = (0.9642, 1, 0.8249)
# The XYZ of red, green and blue under D50, as columns.
SRGB = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]])
PROPHOTO = np.array([[0.7977, 0.1352, 0.0313], [0.2880, 0.7119, 0.0001], [0, 0, 0.8249]])


def to_light(levels):
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def to_levels(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def prophoto_in_srgb(levels):
    return to_levels((np.asarray(levels) / 255) ** 1.8 @ (np.linalg.inv(SRGB) @ PROPHOTO).T)


def _fixed(values):
    return (np.asarray(values) * 65536).round().astype(">i4").tobytes()


def _curve(light):
    return b"curv" + struct.pack(">II", 0, len(light)) + (light * 65535).round().astype(">u2").tobytes()


def _profile(space, tags, kind=b"mntr", connection=b"XYZ "):
    tags = {b"wtpt": b"XYZ " + bytes(4) + _fixed(WHITE), **tags}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI4s4s4s12x4s28x", start + len(body), 0x2100000, kind, space, connection, b"acsp")
    return (header + _fixed(WHITE)).ljust(128, b"\0") + table + body


def rgb(primaries, light):
    tags = {name + b"XYZ": b"XYZ " + bytes(4) + _fixed(primaries[:, n]) for n, name in enumerate([b"r", b"g", b"b"])}
    return _profile(b"RGB ", tags | dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], _curve(light)))


def srgb(points=1024):
    return rgb(SRGB, to_light(np.linspace(0, 1, points)))


def prophoto():
    return rgb(PROPHOTO, np.linspace(0, 1, 1024) ** 1.8)


def linear_grey():
    return _profile(b"GRAY", {b"kTRC": _curve(np.linspace(0, 1, 2))})


def grey_inks():
    """CMYK in which any one of the coloured inks prints a grey of L* 50."""
    corners = [(0 if k else 255 >> c + m + y, 128, 128) for c, m, y, k in itertools.product((0, 1), repeat=4)]
    straight = bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + _fixed(np.eye(3))
    table += straight * 4 + np.array(corners, np.uint8).tobytes() + straight * 3
    return _profile(b"CMYK", {b"A2B0": table}, b"prtr", b"Lab ")

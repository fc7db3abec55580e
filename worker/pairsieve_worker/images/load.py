"""Reads, checks and decodes image files. This runs in subprocesses."""

import hashlib
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from pairsieve.errors import BadRow, Unavailable
from pairsieve.guards.limits import Limits
from pairsieve.guards.logs import redact
from pairsieve.schema.rows import Ref
from pairsieve.sources.fetch import read_images
from pairsieve_worker.images.decode import WORKING_SIDE, ImageInfo, decode, probe
from pairsieve_worker.images.fingerprint import THUMBNAIL_SIDE, fingerprint


@dataclass(frozen=True)
class LoadRequest:
    """How to load some files."""

    limits: Limits
    pixels: bool  # hand back the pixels
    on_gpu: bool  # hand back plain JPEGs undecoded
    checksum: str


@dataclass
class Loaded:
    columns: dict[str, Any] = field(default_factory=dict)
    pixels: np.ndarray | None = None  # (height, width, 3)
    jpeg: np.ndarray | None = None

    @classmethod
    def failure(cls, error: BadRow, **columns: Any) -> "Loaded":
        return cls({"load_status": error.reason, "load_detail": error.detail, **columns})


def changed_file(key: str) -> Unavailable:
    return Unavailable(
        f"The image of '{redact(key)}' has changed or gone since it was measured. Put it back and resume, "
        "or curate the source afresh."
    )


def unchanged(data: bytes | BadRow, sha256: str, key: str) -> bytes:
    """What was read again of a measured image, if it is still the same file."""
    if isinstance(data, BadRow) or hashlib.sha256(data).hexdigest() != sha256:
        raise changed_file(key)
    return data


def load(files: Sequence[Ref | bytes], digests: Sequence[str | None], request: LoadRequest) -> list[Loaded]:
    loaded = []
    for data, digest in zip(_contents(files, request.limits), digests, strict=True):
        # The signal's default action ends the process, even inside a C library that never returns.
        signal.setitimer(signal.ITIMER_REAL, request.limits.decode_seconds)
        try:
            loaded.append(Loaded.failure(data) if isinstance(data, BadRow) else _load_one(data, digest, request))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    return loaded


def fingerprints(squares: np.ndarray) -> list[dict[str, Any]]:
    """Of images that a GPU has decoded and shrunk, shaped (n, side, side, 3)."""
    return [fingerprint(Image.fromarray(square)) for square in squares]


def _contents(files: Sequence[Ref | bytes], limits: Limits) -> Iterator[bytes | BadRow]:
    stored = read_images([file for file in files if not isinstance(file, bytes)], limits.image_bytes)
    return (file if isinstance(file, bytes) else next(stored) for file in files)


def _load_one(data: bytes, digest: str | None, request: LoadRequest) -> Loaded:
    columns: dict[str, Any] = {"sha256": hashlib.sha256(data).hexdigest(), "file_bytes": len(data)}
    try:
        if digest and (actual := hashlib.new(request.checksum, data).hexdigest()) != digest.strip().lower():
            raise BadRow("checksum_mismatch", f"The file's {request.checksum} is {actual}, not {digest[:128]}.")
        header = probe(data, request.limits.image_pixels)
        loaded = (
            _for_gpu(data, header, request) if request.on_gpu and header.gpu_ready else _decoded(data, header, request)
        )
    except BadRow as error:
        return Loaded.failure(error, **columns)
    loaded.columns |= columns | {"load_status": "ok", "width": header.width, "height": header.height}
    return loaded


def _for_gpu(data: bytes, header: ImageInfo, request: LoadRequest) -> Loaded:
    # nvJPEG reports no damage, so Pillow checks the file. An eighth of the size shows it all, in half the time.
    decode(data, request.limits.image_pixels, -(-max(header.width, header.height) // 8))
    return Loaded(jpeg=np.frombuffer(bytearray(data), np.uint8))


def _decoded(data: bytes, header: ImageInfo, request: LoadRequest) -> Loaded:
    """The fingerprint is the same whether or not the pixels are wanted, so a revision can turn a stage on."""
    side = _preview_side(header)
    image = preview = decode(data, request.limits.image_pixels, side)
    if request.pixels and side != WORKING_SIDE:
        image = decode(data, request.limits.image_pixels)
    unconverted = decode(data, request.limits.image_pixels, side, convert=False) if header.converted else None
    return Loaded(fingerprint(preview, unconverted), pixels=np.array(image) if request.pixels else None)


def _preview_side(header: ImageInfo) -> int:
    """A JPEG decodes faster at a half or a quarter of its size, which is enough for its thumbnail."""
    short, long = sorted((header.width, header.height))
    factor = 4 if short >= 4 * THUMBNAIL_SIDE else 2 if short >= 2 * THUMBNAIL_SIDE else 1
    return -(-long // factor) if header.format == "JPEG" and factor > 1 and long <= WORKING_SIDE else WORKING_SIDE

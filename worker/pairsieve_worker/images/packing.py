"""A subprocess's two shares of loading for a GPU, before and after that decodes and shrinks the images.

They pass through a block of shared memory: the planes that Pillow decoded and then plain JPEGs. The thumbnails come
back in their place.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from PIL import Image

from pairsieve_worker.images.decode import WORKING_SIDE, ImageInfo, decode
from pairsieve_worker.images.fingerprint import THUMBNAIL_SIDE, fingerprint
from pairsieve_worker.images.jpeg import without_exif
from pairsieve_worker.images.load import (
    File,
    Loaded,
    LoadRequest,
    load,
    table_of_loaded,
    unconverted_thumbnail,
)

MOST_FILES = 64
_MOST_BYTES = 3 * WORKING_SIDE**2  # of one file in the block


class Packed(NamedTuple):
    loaded: pa.Table  # but for the fingerprints
    rows: np.ndarray  # of the files that have a picture
    sizes: np.ndarray  # of each of those
    is_jpeg: np.ndarray
    bounds: np.ndarray  # in the block: where each JPEG starts, and where the last ends


def pack(files: Sequence[File], digests: Sequence[str | None], request: LoadRequest, path: str) -> Packed:
    entries: list[tuple[int, int, bool]] = []
    jpegs: list[bytes] = []
    with Path(path).open("r+b") as block:

        def add(data: bytes, header: ImageInfo, request: LoadRequest) -> Loaded:
            if header.gpu_ready and len(data) <= _MOST_BYTES:
                # nvJPEG reports no damage, so Pillow checks the file. An eighth of the size shows it all.
                decode(data, request.limits.image_pixels, -(-max(header.width, header.height) // 8))
                entries.append((header.height, header.width, True))
                jpegs.append(without_exif(data))
                return Loaded()
            image, columns = decode(data, request.limits.image_pixels), unconverted_thumbnail(data, header, request)
            entries.append((image.height, image.width, False))
            block.writelines(image.tobytes("raw", band) for band in "RGB")
            return Loaded(columns)

        loaded = load(files, digests, request, add)
        bounds = np.cumsum([block.tell(), *map(block.write, jpegs)])
    rows = np.flatnonzero([one.columns["load_status"] == "ok" for one in loaded])
    table = np.array(entries, np.int64).reshape(-1, 3)
    return Packed(table_of_loaded(loaded), rows, table[:, :2], table[:, 2] > 0, bounds)


def finish(packed: Packed, path: str) -> pa.Table:
    loaded = list(map(Loaded, packed.loaded.to_pylist()))
    with Path(path).open("rb") as block:
        for row in packed.rows:
            square = Image.frombytes("RGB", (THUMBNAIL_SIDE, THUMBNAIL_SIDE), block.read(3 * THUMBNAIL_SIDE**2))
            loaded[row].columns |= fingerprint(square)
    return table_of_loaded(loaded)

"""Loads a batch for a GPU. Subprocesses do all that is done for each file, and this process only moves blocks."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.images.fingerprint import THUMBNAIL_SIDE
from pairsieve_worker.images.load import File, LoadRequest
from pairsieve_worker.images.packing import MOST_FILES, Packed, finish, pack
from pairsieve_worker.images.planes import Planes
from pairsieve_worker.images.tensors import ImageTensors, to_host
from pairsieve_worker.models.device import Device
from pairsieve_worker.models.jpeg_decoder import DecoderFailed
from pairsieve_worker.processes.pool import Died
from pairsieve_worker.processes.shared_memory import Block, Blocks

log = logging.getLogger(__name__)
_BLOCKS = Blocks()


def load_for_gpu(
    context: MeasureContext, files: Sequence[File], digests: Sequence[str | None], request: LoadRequest
) -> tuple[pa.Table, np.ndarray, ImageTensors] | None:
    """What loading found, which of the files have a picture, and those.

    None where the batch is left to Pillow alone, whose way finds the file at fault.
    """
    device, processes = context.models.device, context.processes
    parts = [slice(start, start + MOST_FILES) for start in range(0, len(files), MOST_FILES)]
    with ExitStack() as stack:
        blocks = [stack.enter_context(_BLOCKS.lent()) for _ in parts]
        paths = [block.path for block in blocks]
        try:
            calls = [(files[part], digests[part], request, path) for part, path in zip(parts, paths, strict=True)]
            packs = processes.call_each(pack, calls)
            rows = np.concatenate([part.start + packed.rows for part, packed in zip(parts, packs, strict=True)])
            if not len(rows):
                return None
            with device.watching():
                pictures = _decoded(device, packs, blocks)
                _write_thumbnails(device, pictures, packs, blocks)
        except DecoderFailed:
            return None
        except (Died, RuntimeError) as error:
            log.warning("The CPU decodes a batch in the GPU's place: %s", str(error).partition("\n")[0])
            return None
        return pa.concat_tables(processes.call_each(finish, zip(packs, paths, strict=True))), rows, pictures


def _decoded(device: Device, packs: list[Packed], blocks: list[Block]) -> ImageTensors:
    pieces, jpegs = [], []
    for packed, block in zip(packs, blocks, strict=True):
        planes, *files, _ = np.split(block.bytes, packed.bounds)
        pieces.append(device.upload(planes))
        jpegs += files
    sizes, is_jpeg = np.concatenate([p.sizes for p in packs]), np.concatenate([p.is_jpeg for p in packs])
    if jpegs:
        assert device.jpeg_decoder
        pieces += device.jpeg_decoder.decode(jpegs, sizes[is_jpeg])
    order = np.argsort(is_jpeg, kind="stable")  # of the images in `pieces`
    return ImageTensors(Planes.of(pieces, sizes[order]).take(np.argsort(order)))


def _write_thumbnails(device: Device, pictures: ImageTensors, packs: list[Packed], blocks: list[Block]) -> None:
    with device.turn():
        squares = to_host(pictures.resized(THUMBNAIL_SIDE).permute(0, 2, 3, 1).contiguous()).numpy()
    ends = np.cumsum([len(packed.rows) for packed in packs])
    for some, block in zip(np.split(squares, ends[:-1]), blocks, strict=True):
        block.write(some)

"""CPU time for each pair on the GPU's code path, with no GPU: a delay stands in for each of the device's calls.

So it leaves out the CPU time of those calls, which launch kernels. Its figures are simulated.
"""

import io
import itertools
import os
import runpy
import shutil
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import SimpleNamespace
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.mosaics import mosaic
from benchmarks.throughput import time_pairsieve
from benchmarks.workload import open_recipe, pairs_folder, parser
from tests.harness import Process, Server, environment, redis_server

# Microseconds for each pair. Decoding and the two towers together are as measured on an H100; the others are guesses.
DECODING, RESIZING, PIXEL_CHECKS, IMAGE_TOWER, TEXT_TOWER = 93, 15, 25, 98, 32
SEARCHING = 3.2e-6  # for each image that it is compared with, also as measured
_WARM_UP = 1024


def stand_in_for_gpu(thumbnails):
    """Each image gets the next of the `thumbnails`, and random embeddings. None has a neighbour."""
    import torch

    from pairsieve_worker.dedup import neighbours
    from pairsieve_worker.images.planes import Planes
    from pairsieve_worker.models.clip import Clip
    from pairsieve_worker.models.device import Device
    from pairsieve_worker.quality import pixels

    engine, cores, taking, taken = threading.Lock(), threading.Lock(), threading.Lock(), itertools.count()
    vectors, sound = torch.randn(len(thumbnails), 768), dict.fromkeys(pixels.PIXEL_SCHEMA.names, 0)
    sound |= {"brightest": 255, "tonal_range": 255, "sharpness": 2}

    def delay(microseconds, count, unit=cores):
        with unit:
            time.sleep(microseconds * count / 1e6)

    def decode(files, sizes):
        delay(DECODING, len(files), engine)
        return list(map(torch.from_numpy, files))

    def resized(planes, side):
        delay(RESIZING, count := len(planes.sizes))
        if side != thumbnails.shape[1]:
            return torch.zeros(1, dtype=torch.uint8).expand(count, 3, side, side)
        with taking:
            start = min(itertools.islice(taken, count))
        return thumbnails[start : start + count].permute(0, 3, 1, 2)

    def statistics(pictures):
        delay(PIXEL_CHECKS, len(pictures))
        return {name: np.full(len(pictures), value, np.float32) for name, value in sound.items()}

    def tower(microseconds):
        def run(clip, inputs):
            clip._compiled = True
            delay(microseconds, len(inputs))
            return vectors[torch.randint(len(vectors), (len(inputs),))] + vectors[: len(inputs)]

        return run

    def nearest(vectors, among, count, context):
        delay(SEARCHING * len(among), len(vectors))
        return torch.zeros(len(vectors), count), torch.zeros(len(vectors), count, dtype=torch.int64)

    def create(device, *arguments, create=Device.__init__):
        create(device, *arguments)
        device.is_gpu, device.jpeg_decoder = True, SimpleNamespace(is_usable=True, decode=decode)
        device.batch_size, device.description, device._free = 256, "a simulated GPU", 3

    def nothing(*_, **__):
        pass

    stand_ins = {
        Device: {"__init__": create},
        Planes: {"resized": resized},
        pixels: {"pixel_statistics": statistics},
        Clip: {"_image_tower": tower(IMAGE_TOWER), "_text_tower": tower(TEXT_TOWER), "compile": nothing},
        neighbours: {"exact_nearest": nearest},
        torch._utils: {"_flatten_dense_tensors": lambda pieces: pieces[0]},
        torch.cuda: {"Stream": nothing, "set_stream": nothing},
    }
    for owner, calls in stand_ins.items():
        mock.patch.multiple(owner, **calls).start()  # it fails on a name that is gone


def be_worker(thumbnails):
    from pairsieve_worker.processes.forking import FORKER

    del os.environ["MIMALLOC_PURGE_DELAY"]  # as in a worker, only this process has it
    FORKER.start()
    import torch

    stand_in_for_gpu(torch.from_numpy(np.load(thumbnails)))
    runpy.run_module("pairsieve_worker", run_name="__main__")


def _thumbnail(photos, number):
    return np.asarray(Image.open(io.BytesIO(mosaic(photos, f"thumbnail-{number}")[0])).resize((160, 160)))


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=8192)
    options.add_argument("--plain", action="store_true", help="no progressive, subsampled or large JPEGs")
    options = options.parse_args()
    work, recipe = options.work.resolve(), open_recipe(options)
    warm_up, folder = pairs_folder(options, _WARM_UP, -1), pairs_folder(options, options.count, 0, not options.plain)
    if not (thumbnails := work / f"thumbnails-{options.count}.npy").exists():
        with ProcessPoolExecutor() as processes:
            made = processes.map(partial(_thumbnail, options.photos), range(_WARM_UP + options.count), chunksize=256)
            np.save(thumbnails, np.stack(list(made)))
    shutil.rmtree(work / "simulated", ignore_errors=True)
    # As a worker sets them before its imports.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}
    program = f"from benchmarks.simulated import be_worker; be_worker({str(thumbnails)!r})"
    command = ["env", "MIMALLOC_PURGE_DELAY=0", sys.executable, "-c", program]
    with (
        redis_server(work) as (url, redis),
        # One part, since the stand-in for the search cannot make cells.
        Server(work / "simulated", "--allow-path", work, redis_url=url, part_size=options.count + _WARM_UP) as server,
        Process(command, work / "worker.log", environment(redis_url=url, data_dir=server.data, cores=16)) as worker,
    ):
        server.client.delete(server.curate(warm_up, recipe))
        time_pairsieve(server, recipe, folder, beside=[worker, redis])


if __name__ == "__main__":
    main()

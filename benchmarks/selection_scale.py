"""Time balance and splits on synthetic ledgers: python -m benchmarks.selection_scale RUN CACHE 200000 1000000

RUN is a finished job with embeddings. A synthetic row's embedding and sketch are blends of three of its rows'. A fifth
of the rows are of one concept, and one in ten is a near neighbour of the row before.
"""

import argparse
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.text import timed
from pairsieve.jobs.ledger import Ledger
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.images.fingerprint import THUMBNAIL_SIDE
from pairsieve_worker.models.device import Device
from pairsieve_worker.selection.balance.caps import Cap, over_caps
from pairsieve_worker.selection.balance.concepts import cluster
from pairsieve_worker.selection.lots import lots
from pairsieve_worker.selection.splits.assignment import Images, assign
from pairsieve_worker.selection.splits.links import LinkFinder, Links

PART, SHARE, NEIGHBOUR_EVERY, FLOOD = 2000, 0.05, 10, 0.2


def write_parts(run: Path, cache: Path, size: int) -> None:
    real = RowReader(Ledger(Folder.at(run)).parts())
    embeddings = real.matrix(np.arange(len(real)), "embedding", np.float16).astype(np.float32)
    rows = np.flatnonzero(embeddings.any(1))
    embeddings, sketches = embeddings[rows], real.matrix(rows, "sketch", np.uint8)
    mean = embeddings.mean(0)
    spread = embeddings - mean
    for number in (number for number in range(size // PART) if not (cache / f"{number:06d}.parquet").exists()):
        rng = np.random.default_rng(number)
        first, second, third = rng.integers(len(rows), size=(3, PART))
        concept = np.where(rng.random(PART) < FLOOD, 0, first)
        noise = rng.standard_normal((2, PART, len(mean)), np.float32) / len(mean) ** 0.5
        vectors = mean + 0.65 * spread[concept] + 0.3 * (spread[second] + spread[third]) + 0.45 * noise[0]
        pixels = (sketches[first] // 3 + np.roll(sketches[second], 40, 1) // 3 + sketches[third, ::-1] // 3).copy()
        pixels[:, -4:] = [0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE]
        vectors[1::NEIGHBOUR_EVERY] = (vectors + 0.3 * noise[1])[::NEIGHBOUR_EVERY]
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
        hashes = [rng.bytes(8).hex() for _ in range(PART)]
        table = pa.table({"embedding": list(map(bytes, vectors)), "sketch": list(map(bytes, pixels)), "phash": hashes})
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        Folder.at(cache).write_table(f"{number:06d}.parquet", table, row_group_size=256, **plain)


def balance(reader: RowReader) -> str:
    rows, lot = np.arange(len(reader)), lots(map(str, range(len(reader))), 0)
    labels, _ = cluster(partial(reader.matrix, name="embedding", dtype=np.float16), rows, lot, None)
    full = over_caps(np.argsort(lot), [Cap(labels, round(SHARE * len(rows)))])
    return f"the largest clusters have {np.bincount(labels)[:3].tolist()}, and {np.sum(full >= 0):,} rows go"


def splits(reader: RowReader) -> str:
    rows, device = np.arange(len(reader)), Device()
    ones, lot = np.ones(len(rows), int), lots(map(str, rows), "val")
    find = LinkFinder(reader, rows, True, DedupContext(lambda: device))
    done = assign(Images(ones, ones, [lot], -ones, ones < 0, -ones, [True]), Links(), [SHARE], find, 0)
    crossing = np.sum(done.split[::NEIGHBOUR_EVERY] != done.split[1::NEIGHBOUR_EVERY])
    return f"val has {done.split.mean():.2%}, and {crossing} of {len(rows) // NEIGHBOUR_EVERY:,} planted pairs cross"


def measure(step: str, cache: Path, size: int) -> None:
    reader = RowReader([(Folder.at(cache), f"{number:06d}.parquet", PART) for number in range(size // PART)])
    with timed(f"{step} of {size:,}"):
        result = {"balance": balance, "splits": splits}[step](reader)
    print(f"  {result}; peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("cache", type=Path, help="keeps the ledgers: 2.6 GB for 1,000,000 rows")
    parser.add_argument("sizes", type=int, nargs="+", help=f"multiples of {PART}")
    parser.add_argument("--steps", nargs="+", choices=["balance", "splits"], default=["balance", "splits"])
    args = parser.parse_args()
    write_parts(args.run, args.cache, max(args.sizes))
    for size in args.sizes:
        for step in args.steps:
            # A process for each, so that peak memory is its own.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                process.submit(measure, step, args.cache, size).result()


if __name__ == "__main__":
    main()

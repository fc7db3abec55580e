"""Time the choice among copies on synthetic ledgers: python -m benchmarks.dedup_scale PHOTOS CACHE 100000 1000000

A row's picture and embedding are each a blend of three photos'. Rows that share their first photo are neighbours
and look a little alike, as real neighbours do. One row in ten is an edited copy of an earlier one.
"""

import argparse
import hashlib
import json
import multiprocessing
import resource
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import torch
from PIL import Image, ImageOps

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.best_copy import choose
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.in_collection import find_in_collection
from pairsieve_worker.dedup.pixels import PixelMatcher
from pairsieve_worker.dedup.placeholders import placeholders
from pairsieve_worker.dedup.thumbnails.align import align
from pairsieve_worker.images.fingerprint import THUMBNAIL_SIDE, fingerprint
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.clip import Clip
from pairsieve_worker.models.device import Device

T = TypeVar("T")
PART, ADDED, SAMPLE, COPY_EVERY = 2000, 10_000, 900, 10
OPTIONS = DedupOptions(use_embeddings=True)
BANK_SIDE = 240
EDITS: list[Callable[[Image.Image], Image.Image]] = [
    lambda image: image.resize((140, 140)),
    lambda image: image.crop((8, 4, 152, 148)),
    lambda image: image.crop((30, 10, 155, 135)),
    lambda image: ImageOps.expand(image, 13, "white"),
    lambda image: image.convert("L").convert("RGB"),
    ImageOps.mirror,
]


def embed(clip: Clip, images: Iterable[Image.Image]) -> np.ndarray:
    views = (ImageTensors([torch.from_numpy(np.array(image)).permute(2, 0, 1)]).resized(clip.side) for image in images)
    return np.concatenate([clip.embed_images(view).cpu().numpy() for view in views])


def write_bank(photos: Path, cache: Path) -> None:
    """The photos, small, with their real embeddings and fingerprints."""
    names = [json.loads(line)["file"] for line in (photos / "captions.jsonl").read_text().splitlines()][:500]
    images = [Image.open(photos / "images" / name).convert("RGB") for name in names]
    embeddings = embed(Clip("ViT-B-16-SigLIP2", "webli", Device()), images)
    rows = [measured(image, vector) for image, vector in zip(images, embeddings, strict=True)]
    Folder.at(cache).write_table("photos.parquet", pa.Table.from_pylist(rows))
    np.savez(cache / "bank.npz", embeddings=embeddings, pixels=[image.resize((BANK_SIDE,) * 2) for image in images])


def measured(image: Image.Image, embedding: np.ndarray) -> dict[str, Any]:
    row = fingerprint(image) | {"width": image.width, "height": image.height}
    row["embedding"] = (embedding / np.linalg.norm(embedding)).astype(np.float16).tobytes()
    return row | {"sha256": hashlib.sha256(row["thumbnail"]).hexdigest(), "file_bytes": len(row["thumbnail"])}


def original_of(row: int) -> int:
    """Copies are the last row of every ten, and never of another copy."""
    earlier = int(np.random.default_rng([1, row]).integers(row))
    return earlier - (earlier % COPY_EVERY == COPY_EVERY - 1)


def write_part(cache: Path, number: int) -> None:
    pixels, embeddings = (np.load(cache / "bank.npz")[name] for name in ("pixels", "embeddings"))
    mean = embeddings.mean(0)
    spread = embeddings - mean

    def like_a_photo(rng: np.random.Generator) -> np.ndarray:
        noise: np.ndarray = rng.standard_normal(len(spread), np.float32) @ spread / len(spread) ** 0.5
        return noise

    def blend(row: int) -> tuple[Image.Image, np.ndarray]:
        rng = np.random.default_rng(row)
        photos, corners = rng.integers(len(pixels), size=3), rng.integers(BANK_SIDE - THUMBNAIL_SIDE, size=(3, 2))
        scene, *others = (
            pixels[photo, top : top + THUMBNAIL_SIDE, left : left + THUMBNAIL_SIDE]
            for photo, (top, left) in zip(photos, corners, strict=True)
        )
        own = Image.blend(*(Image.fromarray(other).transpose(rng.integers(7)) for other in others), 0.5)
        embedding = mean + 0.65 * spread[photos[0]] + 0.45 * spread[rng.integers(len(spread))] + 0.6 * like_a_photo(rng)
        return Image.blend(own, Image.fromarray(scene), 0.3), embedding / np.linalg.norm(embedding)

    def make(row: int) -> dict[str, Any]:
        if row % COPY_EVERY < COPY_EVERY - 1:
            return measured(*blend(row))
        (image, embedding), rng = blend(original_of(row)), np.random.default_rng(row)
        cosine, away = max(0.83, 1 - rng.gamma(2, 0.025)), like_a_photo(rng)
        embedding = embedding + away / np.linalg.norm(away) * (cosine**-2 - 1) ** 0.5
        return measured(EDITS[rng.integers(len(EDITS))](image), embedding)

    table = pa.Table.from_pylist([make(row) for row in range(number * PART, (number + 1) * PART)])
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    Folder.at(cache).write_table(f"{number:06d}.parquet", table, row_group_size=256, **plain)


def ledger(cache: Path, start: int, stop: int) -> RowReader:
    return RowReader(
        [(Folder.at(cache), f"{number:06d}.parquet", PART) for number in range(start // PART, stop // PART)]
    )


def workload(reader: RowReader, rows: np.ndarray, context: DedupContext) -> str:
    """How many of `rows`, which have no copies, are sent to confirmation, and how far they get."""
    pairs = PixelMatcher(reader, True, context).propose(rows, np.arange(len(reader)))
    ids, places = np.unique(pairs, return_inverse=True)
    sketches = torch.from_numpy(reader.matrix(ids, "sketch", np.uint8))[places.T]
    sent, thumbnails = np.isin(rows, pairs).mean(), len(align(sketches)[0]) / len(pairs)
    return f"{sent:.0%} of rows sent to confirmation, {thumbnails:.1%} of their pairs go on to thumbnails"


def timed(name: str, call: Callable[[], T]) -> T:
    wall, processor = time.perf_counter(), time.process_time()
    result = call()
    print(f"  {name}: {time.perf_counter() - wall:.1f} s ({time.process_time() - processor:.1f} s of CPU)", flush=True)
    return result


def run(cache: Path, size: int, cores: int | None) -> None:
    device = Device(cores=cores)
    context, reader, rows = DedupContext(lambda: device), ledger(cache, 0, size), np.arange(size)
    rescued = np.zeros(size, bool)
    print(f"{size:,} rows")
    choice = timed("choose", lambda: choose(reader, rows, rescued, None, OPTIONS, context))
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
    fewer = rows[rows % 7 > 0]
    timed(
        "again without a seventh", lambda: choose(reader, fewer, rescued[fewer], None, OPTIONS, context, choice.known)
    )
    timed("placeholders", lambda: placeholders(reader, rows, pa.array(rows).cast(pa.string()), 20, context))
    added = ledger(cache, size, size + ADDED)
    held = timed(
        f"find_in_collection for {ADDED:,}",
        lambda: find_in_collection(added, np.arange(ADDED), None, reader, OPTIONS, context),
    )

    copies = rows[COPY_EVERY - 1 :: COPY_EVERY]
    source, kept = rows.copy(), np.where(choice.original < 0, rows, choice.original)
    source[copies] = [original_of(row) for row in copies]
    old = [row - size for row in range(size + COPY_EVERY - 1, size + ADDED, COPY_EVERY) if original_of(row) < size]
    print(f"  {choice.comparisons:,} comparisons, {np.sum(source[kept] != source)} false merges")
    print(f"  planted copies found: {np.mean(kept[copies] == kept[source[copies]]):.2%}", end=", ")
    print(f"by find_in {np.mean(held[old] >= 0):.2%}")
    # So few queries are searched exactly.
    matcher = PixelMatcher(reader, True, context)
    pairs = matcher.propose(copies[:: max(1, len(copies) // SAMPLE)][:SAMPLE], rows)
    first, second = pairs[~np.isnan(matcher.compare(pairs))].T
    print(f"  of {len(first)} matches by exact search, {np.mean(kept[first] == kept[second]):.2%} found")
    unique = np.setdiff1d(rows, np.concatenate([copies, source[copies]]))
    print(f"  {workload(reader, unique[:: max(1, len(unique) // SAMPLE)][:SAMPLE], context)}")


def run_photos(cache: Path) -> None:
    reader, device = RowReader.of(Folder.at(cache).read_table("photos.parquet")), Device("cpu")
    print(f"{len(reader)} real photos: {workload(reader, np.arange(len(reader)), DedupContext(lambda: device))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path, help="a folder with captions.jsonl and images/")
    parser.add_argument("cache", type=Path, help="keeps the ledgers: 8 GB for 1,000,000 rows")
    parser.add_argument("sizes", type=int, nargs="+", help=f"multiples of {PART}")
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    if any(size < PART or size % PART for size in args.sizes):
        parser.error(f"sizes must be multiples of {PART}")
    spawn = multiprocessing.get_context("spawn")

    def alone(function: Callable[..., None], *arguments: Any) -> None:
        """A process for each step, so that peak memory is that step's own."""
        with ProcessPoolExecutor(1, spawn) as process:
            process.submit(function, *arguments).result()

    if not (args.cache / "bank.npz").exists():
        alone(write_bank, args.photos, args.cache)
    parts = range((max(args.sizes) + ADDED) // PART)
    with ProcessPoolExecutor(args.cores, spawn) as processes:
        missing = [number for number in parts if not (args.cache / f"{number:06d}.parquet").exists()]
        list(processes.map(partial(write_part, args.cache), missing))
    alone(run_photos, args.cache)
    for size in args.sizes:
        alone(run, args.cache, size, args.cores)


if __name__ == "__main__":
    main()

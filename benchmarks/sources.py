"""How fast each input form becomes rows, on one core.

    python benchmarks/sources.py [--rows 300000] [--samples 10000]

Rates are per second of this process's CPU time, with the files in the page cache. No image is decoded.
"""

import argparse
import csv
import gzip
import io
import json
import os
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import Columns
from pairsieve.sources import open_source

IMAGE_BYTES = 30_000


def record(number: int) -> dict[str, Any]:
    return {
        "key": f"{number:09}",
        "url": f"https://images.example.org/photos/2024/{number}.jpg",
        "caption": f"A red bicycle{',' if number % 4 == 0 else ''} leaning against the wall of house number {number}",
        "width": 640,
        "height": 480 + number % 7,
        "similarity": 0.25 + number % 100 / 1000,
    }


def write_manifests(folder: Path, count: int) -> None:
    records = [record(number) for number in range(count)]
    lines = "".join(json.dumps(row) + "\n" for row in records)
    (folder / "urls.jsonl").write_text(lines)
    (folder / "urls.jsonl.gz").write_bytes(gzip.compress(lines.encode(), 1))
    (folder / "paths.jsonl").write_text(lines.replace("https://images.example.org/", ""))
    (folder / "urls.json").write_text(json.dumps(records))
    pq.write_table(pa.Table.from_pylist(records), folder / "urls.parquet")
    with (folder / "urls.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)


def members(count: int) -> Iterator[tuple[str, bytes]]:
    for number in range(count):
        row = record(number)
        yield f"{row['key']}.jpg", os.urandom(IMAGE_BYTES)
        yield f"{row['key']}.json", json.dumps(row, indent=4).encode()
        yield f"{row['key']}.txt", row["caption"].encode()


def write_samples(folder: Path, count: int) -> None:
    (folder / "folder").mkdir()
    with (
        tarfile.open(folder / "shard.tar", "w") as tar,
        tarfile.open(folder / "shard.tar.gz", "w:gz", compresslevel=0) as packed,
        zipfile.ZipFile(folder / "photos.zip", "w") as archive,
    ):
        for name, data in members(count):
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(data), time.time()  # with a pax header each, as img2dataset writes them
            tar.addfile(info, io.BytesIO(data))
            packed.addfile(info, io.BytesIO(data))
            archive.writestr(name, data)
            (folder / "folder" / name).write_bytes(data)


def time_source(path: Path, access: Access, label: str) -> None:
    start = time.process_time()
    source = open_source(str(path), Columns(), access, Limits())
    opened = time.process_time()
    count = sum(map(len, source.tables()))
    print(f"{label:32} {(opened - start) * 1000:8.0f} {count / (time.process_time() - start):12,.0f}")


def time_tarfile(path: Path) -> None:
    start, count = time.process_time(), 0
    with tarfile.open(path) as tar:
        for member in tar:
            if member.name.endswith(".jpg"):
                count += 1
            elif file := tar.extractfile(member):
                file.read()
    print(f"{'shard.tar, tarfile alone':32} {'':8} {count / (time.process_time() - start):12,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--samples", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_manifests(folder, options.rows)
        write_samples(folder, options.samples)
        print(f"{'source':32} {'open, ms':>8} {'rows/s':>12}")
        for path in sorted(folder.iterdir()):
            time_source(path, Access(), path.name)
        time_source(folder / "paths.jsonl", Access(paths=[scratch]), "paths.jsonl, --allow-path")
        time_tarfile(folder / "shard.tar")


if __name__ == "__main__":
    main()

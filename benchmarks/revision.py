"""A tighter threshold on a job of a million pairs, with export off.

A small real job's ledger is repeated under new keys and digests, with a few bytes in place of the
pictures and embeddings, which a revision links but does not read. Copies are found by their bytes, since a
revision reuses the stored matches whatever method found them.
"""

import shutil

import numpy as np
import pyarrow as pa

from benchmarks.text import timed
from benchmarks.workload import open_recipe, pairs_folder, parser
from pairsieve.jobs.ledger import Ledger, Plan
from pairsieve.storage.folder import Folder
from tests.harness import flags, report_in, run

CHUNK = 2048


def enlarge(small, large, count):
    rows = small.files.read_table(small.rows(0))
    with small.files.parquet(small.measured(0)) as parquet:
        measured, notes = parquet.read(), small.files.notes(parquet)
    for name in ("job.json", "source.json"):
        large.files.adopt(name, small.files)
    sizes = [min(CHUNK, count - start) for start in range(0, count, CHUNK)]
    for chunk, size in enumerate(sizes):
        numbers, rng = chunk * CHUNK + np.arange(size), np.random.default_rng(chunk)
        new = {
            "row": numbers,
            "key": [f"{number:09d}" for number in numbers],
            "sha256": [f"{number - (number % 10 == 9):064x}" for number in numbers],
            "phash": [rng.bytes(8).hex() for _ in numbers],
            "clip_score": rng.normal(0.1, 0.03, size),
            **{name: [b"\0\0"] * size for name in ("thumbnail", "sketch", "embedding")},
        }
        for name, table in [(large.rows(chunk), rows), (large.measured(chunk), measured)]:
            table = table.take(numbers % len(table))
            columns = [
                pa.array(new[field.name], field.type) if field.name in new else table[field.name]
                for field in table.schema
            ]
            large.files.write_table(
                name,
                pa.table(columns, schema=table.schema),
                notes,
                row_group_size=256 if "thumbnail" in table.column_names else None,
            )
    large.write_plan(Plan(chunks=sizes))


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=1_000_000)
    options = options.parse_args()
    work = options.work.resolve() / "revision"
    shutil.rmtree(work, ignore_errors=True)
    recipe = open_recipe(options) | {"dedup": {"method": "exact"}, "export": {"format": "none"}}
    curate = ["curate", pairs_folder(options, 32, seed=-1), *flags(recipe), "--out"]
    run(*curate, work / "small")
    enlarge(Ledger(Folder.at(work / "small")), Ledger(Folder.at(work / "large")), options.count)
    run(*curate, work / "large")
    with timed("pairsieve revise, the whole command", options.count):
        run("revise", work / "large", "--out", work / "revised", "--set", "clip.min_score=0.08")
    report = report_in(work / "revised")
    print(f"kept {report['kept']:,}; thread-seconds: {report['timings']['steps']}")


if __name__ == "__main__":
    main()

"""Peak memory and CPU time of each step that reads a job's verdicts: python -m benchmarks.report_memory

The jobs are made-up revisions, whose verdicts repeat after 20,000 rows. Each step runs in a fresh process.
"""

import argparse
import multiprocessing
import os
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.report_page import PHOTOS
from pairsieve.jobs.inheritance import inherit
from pairsieve.jobs.ledger import Ledger, Plan
from pairsieve.jobs.outcome import outcome
from pairsieve.jobs.spec import Parent
from pairsieve.jobs.verdict_batches import BATCH_ROWS, stored_batches
from pairsieve.recipe import resolve
from pairsieve.schema.report import Revision
from pairsieve.storage.folder import Folder
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.export.uids import write_uids
from pairsieve_worker.images.fingerprint import fingerprint
from pairsieve_worker.report.card import write_card
from pairsieve_worker.report.checks import run_checks
from pairsieve_worker.report.page import gather, render
from pairsieve_worker.report.tables import write_tables
from tests.api.pages import made

CHUNK = 2000
TEXT_ONLY = resolve({"preset": "caption-hygiene"}).model_dump(mode="json")


def _revise(job, _):
    parent = Parent(id=job.spec.id, folder=job.out.uri)
    inherit(job.spec.model_copy(update={"parent": parent}), Ledger(job.out / "revision"))


STEPS = {
    "start": lambda job, report: None,
    "checks": lambda job, report: run_checks(job.spec.recipe, report.funnel, stored_batches(job.out)),
    "report.html": lambda job, report: job.out.write("report.html", render(report, gather(job, report)).encode()),
    "captions.md": lambda job, report: write_tables(job.out, report),
    "dataset card": write_card,
    "uids.npy": lambda job, report: write_uids(job.out),
    "outcome": lambda job, report: outcome(job),
    "inheritance": _revise,
}


def _pattern(has_images):
    rows = made.verdicts(BATCH_ROWS)
    for row in rows:
        row |= {"changed": row["row"] % 9 == 0, "earlier_stage": "language", "earlier_reason": "other_language"}
        if has_images:
            row["image"] = f"https://host{row['row'] % 5000}.example/{row['image']}"
            row["duplicate_of_row"] = row.get("duplicate_of") and int(row["duplicate_of"][1:])
            row["reason"] = "timeout" if row.get("stage") == "load" else row.get("reason")
    if has_images:
        return rows
    of_text = ["row", "key", "rescued", "caption", "raw_caption", "changed", "earlier_stage", "earlier_reason"]
    return [
        row | {"kept": False}
        if row.get("stage") == "language"
        else {name: row[name] for name in of_text} | {"kept": True}
        for row in rows
    ]


def write_job(folder, count, has_images):
    jpegs = [fingerprint(Image.open(path).convert("RGB"))["thumbnail"] for path in sorted(PHOTOS.iterdir())]
    job, report = made.write_job(
        folder,
        _pattern(has_images),
        (jpegs * CHUNK)[:CHUNK] if has_images else None,
        made.CHANGES if has_images else TEXT_ONLY,
        CHUNK,
        extras={"license": [f"CC BY {row % 4 + 1}.0" for row in range(BATCH_ROWS)]},
        revision=Revision(parent="p", newly_kept={}, newly_dropped={}),
    )
    times, random = count // BATCH_ROWS, np.random.default_rng(0)
    chunk = CHUNK if has_images else BATCH_ROWS
    job.write_plan(Plan(chunks=[chunk] * (count // chunk)))
    job.write_fingerprint("")
    for number in range(BATCH_ROWS // CHUNK, count // chunk):
        os.link(job.files.locate(job.measured(0)), job.files.locate(job.measured(number)))
    with job.out.parquet("verdicts.parquet") as parquet:
        pattern = parquet.read()
    with job.out.create("verdicts.parquet", replace=True) as file, pq.ParquetWriter(file, pattern.schema) as writer:
        for start in range(0, count, BATCH_ROWS):
            sheet = Sheet(pattern)
            sheet.set({name: pc.add(pattern[name], start) for name in ("row", "duplicate_of_row")})
            sheet.set({"key": random.bytes(16 * BATCH_ROWS).hex(" ", 16).split()})
            writer.write_table(sheet.table(pattern.schema))
    report.input, report.kept = count, report.kept * times
    for stage in report.funnel:
        stage.input, stage.dropped, stage.output = stage.input * times, stage.dropped * times, stage.output * times
        stage.reasons = {reason: dropped * times for reason, dropped in stage.reasons.items()}
    report.dedup.in_collections = int(has_images)  # so that the outcome looks for them
    job.out.write_json("report.json", report.model_dump(mode="json"), replace=True)


def _measure(folder, step):
    job, started = Ledger(Folder.at(folder)), time.process_time()
    STEPS[step](job, job.read_report())
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return f"  {step:13}{peak * 1024 / 1e6:6,.0f} MB{time.process_time() - started:7.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="*", default=[300_000, 3_000_000], help="multiples of 20,000")
    parser.add_argument("--text", type=int, nargs="*", default=[500_000, 20_000_000], help="needs 2 GB of disk")
    options = parser.parse_args()
    for kind, counts in vars(options).items():
        for count in counts:
            fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
            with tempfile.TemporaryDirectory() as folder, fresh:
                write_job(folder, count, kind == "images")
                print(f"{kind}, {count:,} rows")
                for step in STEPS:
                    print(fresh.submit(_measure, folder, step).result(), flush=True)


if __name__ == "__main__":
    main()

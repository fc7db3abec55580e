"""How right pairsieve's verdicts are on scrapes with planted junk, beside pHash + cosine dedup and a CLIP threshold."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks.grading import grade
from benchmarks.scrape import add_photo_options, make_scrape, read_photos

_COLUMNS = {
    "good": "good kept",
    "copy": "copies removed",
    "worst_copy": "worst kind of copy",
    "false_merges": "false merges",
    "mismatch": "mismatches removed",
    "degraded": "degraded removed",
    "broken": "broken removed",
    "errors": "junk left + good lost",
}
_TARGETS = [">= 0.97", ">= 0.97", ">= 0.90", "0", ">= 0.95", ">= 0.97", "1", ""]


def curate(scrape: Path, out: Path, settings: list[str]) -> list[dict[str, Any]]:
    command = [str(Path(sys.executable).with_name("pairsieve")), "curate", str(scrape / "manifest.jsonl")]
    changes = [f"--set={setting}" for setting in ("recaption.enabled=false", *settings)]
    subprocess.run([*command, "--out", str(out), *changes], check=True, stdout=sys.stderr)
    verdicts: list[dict[str, Any]] = pq.read_table(out / "verdicts.parquet").to_pylist()
    return verdicts


def table(grades: dict[str, dict[str, float]]) -> str:
    """Markdown, followed by each variant of junk that was not always removed."""
    rows, misses = [["", *_COLUMNS.values()], ["---"] * (len(_COLUMNS) + 1), ["target", *_TARGETS]], [""]
    for run, figures in grades.items():
        copies = [rate for name, rate in figures.items() if name.startswith("copy:")]
        shown = figures | ({"worst_copy": min(copies)} if copies else {})
        rows.append([run, *(f"{round(shown[name], 3):g}" if name in shown else "" for name in _COLUMNS)])
        if missed := [f"{name} {rate:.2f}" for name, rate in figures.items() if ":" in name and rate < 1]:
            misses.append(f"- {run}: {', '.join(missed)}")
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), *misses])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("photos", type=Path, nargs="?", help="a folder laid out like examples/photos")
    given.add_argument("--scrape", type=Path, action="append", help="a folder with manifest.jsonl and truth.jsonl")
    add_photo_options(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--set", action="append", default=[], metavar="STAGE.OPTION=VALUE")
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the scrapes and pairsieve's output")
    args = parser.parse_args()

    grades = {}
    with tempfile.TemporaryDirectory() as temporary:
        work = args.keep or Path(temporary)
        scrapes = {str(folder): folder for folder in args.scrape or []}
        for seed in args.seeds if args.photos else []:
            folder = scrapes[f"seed {seed}"] = work / f"scrape-{seed}"
            make_scrape(read_photos(args.photos, args.coco_captions), folder, args.count, seed)
        for number, (name, scrape) in enumerate(scrapes.items()):
            grades[f"pairsieve, {name}"] = grade(scrape, curate(scrape, work / f"out-{number}", args.set))
            if not args.no_baseline:
                from benchmarks.usual_verdicts import usual_verdicts  # loads torch

                grades[f"baseline, {name}"] = grade(scrape, usual_verdicts(scrape))
    print(table(grades))


if __name__ == "__main__":
    main()

"""The caption-hygiene preset on ever more rows: peak memory and the longest task."""

import argparse
import shutil
from pathlib import Path

from benchmarks.text import write_rows
from benchmarks.watched import watched


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captions", type=Path, help="JSON Lines of real alt-text, with a `caption` in each")
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks"))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for size in options.sizes:
        shutil.rmtree(out := options.work.resolve() / f"text-{size}", ignore_errors=True)
        if not (rows := out.with_suffix(".jsonl")).exists():
            write_rows(options.captions, draft := out.with_suffix(".draft"), size)
            draft.rename(rows)
        print(f"{size:,} rows", flush=True)
        watched(["curate", rows, "--recipe", "caption-hygiene"], out)


if __name__ == "__main__":
    main()

"""Everything that follows measuring, on stored pairs: peak memory, the longest task, and the copies found."""

import shutil

import numpy as np

from benchmarks.stored_pairs import COPY_EVERY, curate, original_of, stored_job
from benchmarks.watched import watched
from benchmarks.workload import parser
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import DedupContext

SAMPLE = 900  # so few queries are searched exactly


def grade(job, size):
    from pairsieve_worker.dedup.pixels import PixelMatcher
    from pairsieve_worker.models.device import Device

    rows, copies = np.arange(size), np.arange(COPY_EVERY - 1, size, COPY_EVERY)
    original = job.out.read_table("verdicts.parquet", ["duplicate_of_row"])[0].fill_null(-1).to_numpy()
    source, kept, device = rows.copy(), np.where(original < 0, rows, original), Device()
    source[copies] = [original_of(row) for row in copies]
    print(f"  {job.read_report().dedup.comparisons:,} comparisons, {np.sum(source[kept] != source)} false merges")
    print(f"  planted copies found: {np.mean(kept[copies] == kept[source[copies]]):.2%}")
    matcher = PixelMatcher(RowReader(job.parts()), True, DedupContext(lambda: device))
    pairs = matcher.propose(copies[:: max(1, len(copies) // SAMPLE)][:SAMPLE], rows)
    first, second = pairs[~np.isnan(matcher.compare(pairs))].T
    print(f"  of {len(first):,} matches by exact search, {np.mean(kept[first] == kept[second]):.2%} found")


def main():
    options = parser(__doc__)
    options.add_argument("sizes", type=int, nargs="+", help="multiples of 2,000")
    options = options.parse_args()
    for size in options.sizes:
        shutil.rmtree(out := options.work.resolve() / f"dedup-{size}", ignore_errors=True)
        job = stored_job(options, size, out)
        print(f"{size:,} pairs", flush=True)
        watched(curate(options), out)
        grade(job, size)


if __name__ == "__main__":
    main()

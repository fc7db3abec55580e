"""Everything that follows measuring, on stored pairs: peak memory, the longest task, and the copies found."""

import json
import shutil
import time
from collections import defaultdict

import numpy as np
import psutil

from benchmarks.memory import peak_memory
from benchmarks.stored_pairs import COPY_EVERY, curate, original_of, stored_job
from benchmarks.workload import parser
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import DedupContext
from tests.harness import PAIRSIEVE, Process, environment

SAMPLE = 900  # so few queries are searched exactly


def decide(options, out):
    """Returns each step's tasks' seconds."""
    (log := out.with_suffix(".log")).unlink(missing_ok=True)
    command, started, disk = (
        [PAIRSIEVE, *curate(options), "--out", out],
        time.perf_counter(),
        [shutil.disk_usage(out).free],
    )

    def processes():
        disk.append(shutil.disk_usage(out).free)
        return [psutil.Process(process.popen.pid), *process.family()]

    with Process(command, log, environment(log_level="debug")) as process, peak_memory(processes) as peak:
        assert process.popen.wait() == 0, log.read_text()[-2000:]
    print(f"  {time.perf_counter() - started:.0f} s; peak memory of all processes {peak[0] / 1e9:.2f} GB", end="; ")
    print(f"scratch files {(disk[0] - min(disk)) / 1e9:.1f} GB")
    tasks = defaultdict(list)
    for line in (json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")):
        if line["message"].startswith("Done in ") and not line["task"].startswith(("plan", "measure")):
            tasks[line["task"].partition(":")[0]].append(float(line["message"].split()[2]))
    return tasks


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
        tasks = decide(options, out)
        total, (longest, step) = sum(map(sum, tasks.values())), max((max(tasks[step]), step) for step in tasks)
        for name, seconds in tasks.items():
            print(f"  {name:14}{len(seconds):5} tasks{sum(seconds):9.1f} s, the longest {max(seconds):.1f}")
        print(f"  the longest task ({step}) took {longest / total:.1%} of all tasks' {total:.0f} s", flush=True)
        grade(job, size)


if __name__ == "__main__":
    main()

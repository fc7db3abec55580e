"""Runs the command line, and prints its peak memory, its scratch space and how long its tasks took."""

import json
import shutil
import time
from collections import defaultdict

import psutil

from benchmarks.memory import peak_memory
from tests.harness import PAIRSIEVE, Process, environment

_UNTIL_MEASURED = ("plan", "measure")


def watched(arguments, out):
    (log := out.with_suffix(".log")).unlink(missing_ok=True)
    started, free = time.perf_counter(), [shutil.disk_usage(out.parent).free]

    def processes():
        free.append(shutil.disk_usage(out.parent).free)
        return [psutil.Process(process.popen.pid), *process.family()]

    command = [PAIRSIEVE, *arguments, "--out", out]
    with Process(command, log, environment(log_level="debug")) as process, peak_memory(processes) as peak:
        assert process.popen.wait() == 0, log.read_text()[-2000:]
    print(f"  {time.perf_counter() - started:.0f} s; peak memory of all processes {peak[0] / 1e9:.2f} GB", end="; ")
    print(f"most disk space taken {(free[0] - min(free)) / 1e9:.1f} GB")
    tasks = defaultdict(list)
    for line in (json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")):
        if line["message"].startswith("Done in "):
            tasks[line["task"].partition(":")[0]].append(float(line["message"].split()[2]))
    for step, seconds in tasks.items():
        print(f"  {step:14}{len(seconds):5} tasks{sum(seconds):9.1f} s, the longest {max(seconds):.1f}")
    after = [(seconds, step) for step in tasks.keys() - _UNTIL_MEASURED for seconds in tasks[step]]
    total, (longest, step) = sum(seconds for seconds, _ in after), max(after)
    print(f"  after measuring, the longest task ({step}) took {longest / total:.1%} of all {total:.0f} s", flush=True)

"""The GPU tests and every GPU row of docs/performance.md, in one run of under ten minutes that needs no network.

The models have random weights. Each part is a process, which is stopped if it runs past its share of the time.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from benchmarks.random_models import random_captioner
from benchmarks.workload import has_gpu, model_folder, pairs_folder, parser, warm_up_folder
from tests.harness import ROOT

# By what share of the time each must have ended. What one leaves goes to the next.
_PREPARED, _THROUGHPUT, _RECAPTION = 0.3, 0.8, 1.0


def make_inputs(options):
    pairs_folder(options, options.count, mixed=True)
    warm_up_folder(options)
    model_folder(options)
    random_captioner(options.photos, options.work / "random-captioner")


def start(*arguments):
    settings = dict.fromkeys(("HF_HUB_OFFLINE", "HF_HUB_DISABLE_PROGRESS_BARS", "PYTHONUNBUFFERED"), "1")
    return subprocess.Popen([sys.executable, "-m", *map(str, arguments)], cwd=ROOT, env=os.environ | settings)


def outcome(process, deadline):
    with suppress(subprocess.TimeoutExpired):
        code = process.wait(max(0, deadline - time.monotonic()))
        return f"failed with exit code {code}" if code else "done"
    for one in [process, *psutil.Process(process.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            one.kill()
    process.wait()
    return "stopped, out of time"


def run(options):
    """Whether every part ran to its end."""
    started, outcomes = time.monotonic(), []

    def finish(name, process, share):
        outcomes.append(outcome(process, started + share * options.seconds))
        print(f"== {name}: {outcomes[-1]}, at {time.monotonic() - started:.0f} s", flush=True)

    given = [options.photos.resolve(), "--work", options.work.resolve(), "--random-weights"]
    if not has_gpu():
        print("== There is no GPU, so its tests are skipped and the rows are the CPU's.", flush=True)
    # Neither is timed, so they share the machine.
    inputs = start("benchmarks.gpu", *given, "--count", options.count, "--only-inputs")
    finish("GPU tests", start("pytest", "-q", "tests/test_gpu.py"), _PREPARED)
    finish("inputs", inputs, _THROUGHPUT)
    finish("throughput", start("benchmarks.throughput", *given, "--count", options.count, "--runs", 1), _THROUGHPUT)
    finish("recaption", start("benchmarks.recaption", *given, "--count", options.captions), _RECAPTION)
    return set(outcomes) == {"done"}


def main():
    options = parser(__doc__)
    options.set_defaults(random_weights=True)
    options.add_argument("--count", type=int, default=50_000 if has_gpu() else 64, help="pairs to curate")
    options.add_argument("--captions", type=int, default=2048 if has_gpu() else 2, help="photos to caption")
    options.add_argument("--seconds", type=int, default=570, help="for the whole run")
    options.add_argument("--only-inputs", action="store_true", help="make the pairs and the models, and stop")
    options = options.parse_args()
    if options.only_inputs:
        make_inputs(options)
    elif not run(options):
        sys.exit(1)


if __name__ == "__main__":
    main()

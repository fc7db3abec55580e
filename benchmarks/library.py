"""The library: a later call on 40 pairs without models, and its rate beside the command's."""

import os
import shutil
import statistics
import subprocess
import sys
import time

import pairsieve
from benchmarks.workload import open_recipe, pairs_folder, parser
from tests.harness import NO_MODELS, PAIRSIEVE, environment, flags, pairs, report_in, write_manifest


def small_calls(work):
    seconds = []
    for number in range(11):
        manifest = write_manifest(work / f"small-{number}", pairs(40, 40 * number))
        started = time.perf_counter()
        pairsieve.curate(manifest, manifest.parent / "out", NO_MODELS, data_dir=work / "data", progress=False)
        seconds.append(time.perf_counter() - started)
    first, second, *later = seconds
    print(
        f"40 pairs without models: first call {first:.2f} s, second {second:.2f} s, then a median of "
        f"{statistics.median(later):.2f} s and at most {max(later):.2f} s; load {os.getloadavg()[0]:.1f}"
    )


def whole_programs(work, source, recipe, runs, title):
    """Each from its start to its exit, so both load their models. They take turns."""
    out = work / "out"
    commands = {
        "command": [PAIRSIEVE, "curate", source, "--out", out, *flags(recipe)],
        "library": [
            sys.executable,
            "-c",
            f"import pairsieve; pairsieve.curate({str(source)!r}, {str(out)!r}, {recipe})",
        ],
    }
    rates = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            shutil.rmtree(out, ignore_errors=True)
            started = time.perf_counter()
            subprocess.run(command, env=environment(data_dir=work / "data"), check=True, capture_output=True)
            rates[name].append(report_in(out)["input"] / (time.perf_counter() - started))
            print(f"  {name}: {rates[name][-1]:.1f} pairs/s; load {os.getloadavg()[0]:.1f}", flush=True)
    theirs, ours = map(statistics.median, rates.values())
    print(f"{title}: command {theirs:.1f} pairs/s, library {ours:.1f} pairs/s (medians): {ours / theirs:.2f}x")


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=1000)
    options.add_argument("--runs", type=int, default=3)
    options.add_argument("--no-models", action="store_true", help="leave out the runs with models")
    options = options.parse_args()
    work, source = options.work.resolve() / "library", pairs_folder(options, options.count)
    shutil.rmtree(work, ignore_errors=True)
    small_calls(work)
    whole_programs(work, source, NO_MODELS, options.runs, f"{options.count:,} pairs without models")
    if not options.no_models:
        whole_programs(work, source, open_recipe(options), options.runs, f"{options.count:,} pairs with models")


if __name__ == "__main__":
    main()

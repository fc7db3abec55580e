"""Pairs per second of the usual pipeline and of pairsieve, from the POST on, on the same tars."""

import os
import re
import statistics
import time
from contextlib import suppress

import psutil
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.mosaics import LARGE, PROGRESSIVE
from benchmarks.workload import has_gpu, model_folder, open_recipe, pairs_folder, parser, warm_service


def time_baseline(options, folder):
    """Seconds to embed and score all pairs. Short trials only choose its settings."""
    from benchmarks.baseline import Baseline

    baseline = Baseline(model_folder(options))
    trials = {
        setting: baseline.rate(folder, *setting, most=4096 if has_gpu() else 48) for setting in baseline.settings()
    }
    print("baseline trials, by workers and batch size:", {setting: round(rate, 1) for setting, rate in trials.items()})
    seconds = options.count / baseline.rate(folder, *max(trials, key=trials.get))
    print(f"baseline: {seconds:.2f} s for all {options.count:,} pairs", flush=True)
    return seconds


def cpu_seconds(processes):
    """Of the workers themselves, and of all these processes with their children."""
    workers = everyone = 0
    for process in (one for root in processes for one in [psutil.Process(root.popen.pid), *root.family()]):
        with suppress(psutil.Error):
            times, command = process.cpu_times(), " ".join(process.cmdline())
            everyone += times.user + times.system + times.children_user + times.children_system
            workers += (times.user + times.system) * bool(re.search("-m pairsieve_worker|be_worker", command))
    return workers, everyone


def time_pairsieve(server, recipe, folder, beside=()):
    """Its seconds, and the keys that it kept."""
    os.sync()
    before, started = cpu_seconds([server, *beside]), time.perf_counter()
    job = server.curate(folder, recipe)
    seconds, after = time.perf_counter() - started, cpu_seconds([server, *beside])
    report = server.client.report(job)
    kept = pq.read_table(server.folder(job) / "verdicts.parquet", columns=["key"], filters=pc.field("kept"))
    server.client.delete(job)
    embedded = next(stage.input for stage in report.funnel if stage.stage == "aesthetic")
    driver, everyone = (1000 * (then - first) / report.input for first, then in zip(before, after, strict=True))
    print(
        f"pairsieve on {', '.join(report.devices)}: {seconds:.2f} s, {embedded:,} of {report.input:,} embedded, "
        f"{report.kept:,} kept, {report.dedup.comparisons / report.input:.2f} copy comparisons per pair\n"
        f"  CPU time a pair: {driver:.3f} ms in the worker itself, {everyone:.2f} ms in all processes"
    )
    for name, spent in (("steps", report.timings.steps), ("stages", report.timings.stages)):
        print(f"  thread-seconds by {name}:", {part: round(seconds, 2) for part, seconds in spent.items()})
    return seconds, set(kept["key"].to_pylist())


def compare(options):
    """Each row is printed as soon as both of its sides are known."""
    from benchmarks.baseline import reshard

    def row(name, ours, theirs):
        rates = f"{options.count / ours:,.1f} pairs/s against {options.count / theirs:,.1f}"
        print(f"{name}: {rates}, {theirs / ours:.2f}x", flush=True)

    def median(export):
        runs = [time_pairsieve(server, recipe | {"export": export}, folder) for _ in range(options.runs)]
        return statistics.median(seconds for seconds, _ in runs), runs[0][1]

    folder, recipe = pairs_folder(options, options.count, mixed=not options.plain), open_recipe(options)
    size = sum(tar.stat().st_size for tar in folder.glob("*.tar"))
    kinds = "all plain" if options.plain else f"drawn {PROGRESSIVE:.0%} progressive and {LARGE:.0%} large"
    print(f"{options.count:,} pairs, {size / options.count / 1000:.0f} KB each in their tars, {kinds}", flush=True)
    baseline = time_baseline(options, folder)
    with warm_service(options, options.workers) as server:
        seconds, _ = median({"format": "none", "embeddings": True})
        row("verdicts and embeddings, against the baseline", seconds, baseline)
        seconds, kept = median({})
        row("shards, against the baseline alone", seconds, baseline)
        # A path that the worker gave up, such as the GPU's decoder or compiling, shows only here.
        for warning in dict.fromkeys(re.findall('"warning".*"message": "(.*)"', server.log.read_text())):
            print(f"  warning: {warning}")
    resharding = reshard(folder, options.work / "resharded", kept)
    row("shards, against the baseline and a reshard", seconds, baseline + resharding)


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=50_000 if has_gpu() else 500)
    options.add_argument("--runs", type=int, default=3)
    options.add_argument("--workers", type=int, default=1, help="they share the device")
    options.add_argument("--plain", action="store_true", help="no progressive, subsampled or large JPEGs")
    compare(options.parse_args())


if __name__ == "__main__":
    main()

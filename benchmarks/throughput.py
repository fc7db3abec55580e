"""Pairs per second of the usual pipeline and of pairsieve, from POST to written shards, on the same tars."""

import statistics
import time

from benchmarks.workload import has_gpu, model_folder, open_recipe, pairs_folder, parser, warm_service


def time_baseline(options, folder):
    from benchmarks.baseline import Baseline

    baseline = Baseline(model_folder(options))
    trials = {
        setting: baseline.rate(folder, *setting, most=8192 if has_gpu() else 48) for setting in baseline.settings()
    }
    print("baseline trials, by workers and batch size:", {setting: round(rate, 1) for setting, rate in trials.items()})
    return baseline.rate(folder, *max(trials, key=trials.get))


def time_pairsieve(server, options, folder):
    started = time.perf_counter()
    job = server.curate(folder, open_recipe(options))
    seconds = time.perf_counter() - started
    report = server.client.report(job)
    server.client.delete(job)
    embedded = next(stage.input for stage in report.funnel if stage.stage == "aesthetic")
    print(
        f"pairsieve on {', '.join(report.devices)}: {seconds:.2f} s, {embedded:,} of {report.input:,} embedded, "
        f"{report.kept:,} kept, {report.dedup.comparisons / report.input:.2f} copy comparisons per pair"
    )
    for name, spent in (("steps", report.timings.steps), ("stages", report.timings.stages)):
        print(f"  thread-seconds by {name}:", {part: round(seconds, 2) for part, seconds in spent.items()})
    return report.input / seconds


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=50_000 if has_gpu() else 500)
    options.add_argument("--runs", type=int, default=3)
    options.add_argument("--workers", type=int, default=1, help="they share the device")
    options = options.parse_args()
    folder = pairs_folder(options, options.count)
    size = sum(tar.stat().st_size for tar in folder.glob("*.tar"))
    print(f"{options.count:,} pairs, {size / options.count / 1000:.0f} KB each in their tars", flush=True)
    with warm_service(options, options.workers) as server:
        ours = statistics.median(time_pairsieve(server, options, folder) for _ in range(options.runs))
    theirs = time_baseline(options, folder)
    print(f"baseline {theirs:,.1f} pairs/s, pairsieve {ours:,.1f} pairs/s (median): {ours / theirs:.2f}x")


if __name__ == "__main__":
    main()

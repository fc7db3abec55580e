"""The worker's peak memory as the input grows tenfold."""

import threading
from contextlib import contextmanager, suppress

import psutil

from benchmarks.workload import has_gpu, open_recipe, pairs_folder, parser, warm_service


@contextmanager
def peak_memory(processes):
    """Yields a list whose one item becomes the most bytes that `processes()` held together (their PSS)."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.25):
            with suppress(psutil.Error):
                peak[0] = max(peak[0], sum(process.memory_full_info().pss for process in processes()))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=5000 if has_gpu() else 1000, help="enough for every thread")
    options = options.parse_args()
    with warm_service(options) as server:
        for count in (options.count, 10 * options.count):
            folder = pairs_folder(options, count)
            with peak_memory(server.family) as peak:
                server.client.delete(server.curate(folder, open_recipe(options)))
            print(f"{count:,} pairs: {peak[0] / 1e9:.2f} GB in the worker, its subprocesses and Valkey")


if __name__ == "__main__":
    main()

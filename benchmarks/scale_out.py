"""How busy many workers stay on one job. They are real processes, with a delay in place of the measuring."""

import argparse
import os
import runpy
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pairsieve.jobs.redis.connection import connect

OFF = {"enabled": False}
# With these off, one measurement is left: reading the captions.
RECIPE = {"caption": OFF, "language": OFF, "metadata": OFF, "load": OFF, "dedup": OFF}
CHUNK = 2048  # what a large job's chunks grow to


def work(pairs_per_second: float, log: Path) -> None:
    """A worker whose device takes one chunk at a time, and notes when it was in use."""
    from pairsieve_worker.processes.pool import ProcessPool
    from pairsieve_worker.stages import read

    device = threading.Lock()

    def read_captions(captions: list[str], _options: object) -> dict[str, list]:
        seconds = len(captions) / pairs_per_second
        with device:
            started = time.time()
            time.sleep(seconds)
        with log.open("a") as file:
            print(started, seconds, file=file)
        return {"caption": captions, "words": [9] * len(captions), "flaw": [None] * len(captions)}

    read.read_captions = read_captions
    call = ProcessPool.call
    ProcessPool.call = lambda processes, step, *given: (
        step(*given) if step is read_captions else call(processes, step, *given)
    )
    runpy.run_module("pairsieve_worker", run_name="__main__")


def write_source(file: Path, rows: int) -> None:
    numbers = pa.array(np.arange(rows)).cast(pa.string())
    columns = {"key": "photo-", "caption": "A photograph of the thing that is numbered "}
    table = pa.table({name: pc.binary_join_element_wise(start, numbers, "") for name, start in columns.items()})
    pq.write_table(table, file, row_group_size=100_000)


def redis_use(url: str) -> np.ndarray:
    info = connect(url).info()
    return np.array([info["total_commands_processed"], info["used_cpu_sys"] + info["used_cpu_user"]])


def measure(folder: Path, workers: int, pairs_per_second: float, seconds: float) -> None:
    from tests.harness import Process, Server, environment, redis_server, wait_for

    chunks = workers * round(seconds * pairs_per_second / CHUNK)
    write_source(folder / "pairs.parquet", rows := chunks * CHUNK)
    with ExitStack() as running:
        url, _ = running.enter_context(redis_server(folder))
        api = running.enter_context(Server(folder, redis_url=url, allow_path=folder, chunk_size=CHUNK))
        env = environment(redis_url=url, data_dir=api.data, cores=1, device="cpu") | {"TMPDIR": str(folder)}
        command = [sys.executable, "-m", __spec__.name, f"--pairs-per-second={pairs_per_second}", "--work"]
        for _ in range(workers):
            running.enter_context(Process([*command, folder / "busy.log"], folder / "workers.log", env))
        wait_for(lambda: api.http.get("/readyz").json()["workers"] == workers, seconds=600)

        before, submitted = redis_use(url), time.time()
        job = api.client.submit(folder / "pairs.parquet", RECIPE, upload=False)
        job = api.client.wait(job, timeout=600 + 10 * seconds)
        commands, redis_seconds = (redis_use(url) - before) / chunks
        steps = api.client.report(job).timings.steps

    starts, lengths = np.loadtxt(folder / "busy.log", ndmin=2).T
    assert (job.input, len(starts)) == (rows, chunks), "every chunk is measured exactly once"
    busy, measuring = lengths.sum() / workers, (starts + lengths).max() - submitted
    table = {
        "workers, cores": f"{workers}, {os.cpu_count()}",
        "pairs, chunks": f"{rows:,}, {chunks:,}",
        "busy, from submission to the last chunk": f"{busy / measuring:.1%} of {measuring:.1f} s (target: 90%)",
        "busy, to the job's end": f"{busy / (job.finished_at.timestamp() - submitted):.1%}",
        "first chunk starts after": f"{starts.min() - submitted:.1f} s",
        "Redis for each chunk": f"{commands:.0f} commands, {1000 * redis_seconds:.2f} ms of CPU",
        "plan": f"{steps['plan']:.1f} s, {rows / steps['plan']:,.0f} pairs/s",
        "from the last chunk to the job's end": f"{job.finished_at.timestamp() - submitted - measuring:.1f} s",
    }
    for name, value in table.items():
        print(f"{name:42}{value}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=32)
    parser.add_argument("--pairs-per-second", type=float, default=1000, help="what one device measures")
    parser.add_argument("--seconds", type=float, default=120, help="the measuring that each worker gets")
    parser.add_argument("--work", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(options.pairs_per_second, options.work)
    else:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), options.workers, options.pairs_per_second, options.seconds)


if __name__ == "__main__":
    main()

"""Planning alone: its time on many files behind a delay, and its peak memory on one large file."""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from benchmarks.scale_out import OFF, RECIPE, write_source
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.submit import Intake
from pairsieve.schema.requests import JobOptions
from pairsieve.settings import Settings
from pairsieve.storage.folder import Folder
from tests.harness import Server, redis_server, start_worker, wait_for
from tests.image_server import ImageServer
from tests.sources.forms import write_tar


def write_shard(file: Path, number: int, rows: int) -> bytes:
    """The images are 2 KB of noise, which nothing here decodes."""
    members = [
        (f"{number:05d}{row:05d}.{suffix}", data)
        for row in range(rows)
        for suffix, data in {"jpg": os.urandom(2000), "txt": b"A photograph of the thing numbered %d" % row}.items()
    ]
    write_tar(file, members)
    return gzip.compress(file.read_bytes(), 1)


def time_many_files(folder: Path, files: int, rows: int, delay: float, workers: list[int]) -> None:
    shards = {f"{number:05d}.tar.gz": write_shard(folder / "shard.tar", number, rows) for number in range(files)}
    with ExitStack() as running:
        web, (url, _) = running.enter_context(ImageServer(shards)), running.enter_context(redis_server(folder))
        api = running.enter_context(Server(folder, redis_url=url, allow_host="127.0.0.1", chunk_size=2048))
        source, started = web.url(f"slow/{{00000..{files - 1:05d}}}.tar.gz?seconds={delay}"), 0
        for count in workers:
            for _ in range(count - started):
                running.enter_context(start_worker(folder, url, api.data, cores=1, device="cpu"))
            started = count
            wait_for(lambda count=count: api.http.get("/readyz").json()["workers"] == count, seconds=600)
            job = api.client.submit(source, RECIPE | {"export": {"format": "none"}, "recaption": OFF}, upload=False)
            accepted = time.time()
            assert api.client.wait(job, timeout=3600).input == files * rows
            written, measured = (
                [file.stat().st_mtime - accepted for file in (api.folder(job) / "ledger" / part).iterdir()]
                for part in ("rows", "measured")
            )
            print(f"{count} workers: first chunk measured at {min(measured):.1f} s, all read at {max(written):.1f} s")
            api.client.delete(job)


def plan_alone(source: Path) -> None:
    """In this process, so that its peak is the plan's."""
    from pairsieve_worker.steps.plan import _plan

    ledger, intake = Ledger(Folder.at(source.with_suffix(".out"))), Intake(Settings(), trusted=True)
    ledger.write_spec(intake.job(ledger, "0" * 16, str(source), JobOptions(recipe=RECIPE)))
    task = SimpleNamespace(spec=ledger.spec, ledger=ledger, checkpoint=lambda: None, announce=lambda *_, **__: None)
    rows, seconds = sum(_plan(task).chunks), resource.getrusage(resource.RUSAGE_SELF).ru_utime
    # ru_maxrss would start from that of the parent, which has written the source.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(f"{source.suffix[1:]}, {rows:,} rows: {peak / 1e3:.0f} MB at the peak, {seconds:.1f} s of CPU")
    ledger.out.remove()


def write_lines(file: Path, rows: int) -> None:
    with file.open("w") as lines:
        for row in range(rows):
            print(
                json.dumps({"key": f"photo-{row}", "caption": f"A photograph of the thing numbered {row}"}), file=lines
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["time", "memory"])
    parser.add_argument("--files", type=int, default=400)
    parser.add_argument("--rows", type=int, default=50, help="of each of those files")
    parser.add_argument("--delay", type=float, default=0.1, help="seconds before each answer")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--plan", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.plan:
            plan_alone(options.plan)
        elif options.what == "time":
            time_many_files(Path(name), options.files, options.rows, options.delay, options.workers)
        else:
            for file, write in {
                Path(name, "rows.jsonl"): write_lines,
                Path(name, "rows.parquet"): write_source,
            }.items():
                for rows in (500_000, 5_000_000):
                    write(file, rows)
                    subprocess.run([sys.executable, "-m", __spec__.name, "memory", "--plan", file], check=True)


if __name__ == "__main__":
    main()

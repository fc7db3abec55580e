"""The Valkey and the workers that a command starts for itself."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pairsieve.jobs.children import Child, need_worker_extra, wait_until
from pairsieve.jobs.redis.board import Board
from pairsieve.jobs.redis.checks import check_redis, check_url
from pairsieve.jobs.redis.connection import connect
from pairsieve.jobs.redis.errors import explained
from pairsieve.jobs.redis.identity import Announcer
from pairsieve.jobs.valkey import embedded_valkey
from pairsieve.settings import Settings

# -P keeps a file in the user's folder from being taken for a library.
RUN_MODULE = [sys.executable, "-P", "-m"]


@contextmanager
def stack(settings: Settings, serving: bool = False) -> Iterator[str]:
    """Yields Redis's URL once it and the workers answer. A service's workers may finish their chunks at the end."""
    gpus = _gpus() if settings.device in ("auto", "cuda") else []
    count = settings.workers if settings.workers is not None else 0 if settings.redis_url else len(gpus) or 1
    if count:
        need_worker_extra()
    with explained(), ExitStack() as running:
        url = (
            check_url(settings.redis_url.get_secret_value())
            if settings.redis_url
            else running.enter_context(embedded_valkey())
        )
        if count and settings.redis_url:
            wait_until(lambda: check_redis(connect(url)), [])
            if serving:  # or its workers would compare themselves with the service that it replaces
                Announcer(connect(url), settings.data).announce()
        workers = []
        for number in range(count):
            env = worker_environment(settings, url) | {"PAIRSIEVE_CORES": str(max(1, settings.cores // count))}
            env |= {"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}
            workers.append(Child("A worker", [*RUN_MODULE, "pairsieve_worker", "--with-parent"], env))
            running.callback(workers[-1].stop, settings.drain_seconds if serving else 0)
        for worker in workers:
            running.callback(worker.ask_to_stop, serving)
        if count or not settings.redis_url:
            presence = Board(url).presence
            wait_until(lambda: len(presence.workers()) >= count, workers)
        yield url


def worker_environment(settings: Settings, redis_url: str) -> dict[str, str]:
    flags = {"REDIS_URL": redis_url, "DATA_DIR": settings.data.uri, "LOG_LEVEL": settings.log_level}
    return os.environ | {f"PAIRSIEVE_{name}": value for name, value in flags.items()}


def _gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return [gpu for gpu in listing.stdout.split() if gpu.startswith("GPU-")]

"""The one device that a worker computes on, and who gets it next."""

import itertools
import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from pairsieve.errors import Unavailable
from pairsieve_worker.images.tensors import to_host, wait_for
from pairsieve_worker.models.borrowing import LOAN
from pairsieve_worker.models.gpu import choose_device
from pairsieve_worker.models.jpeg_decoder import JpegDecoder

log = logging.getLogger(__name__)
T = TypeVar("T")

# Enough batches in flight that a GPU has the next one queued whenever a thread waits for the GIL.
_GPU_TURNS = 3
# A batch this small ran out of memory because of other work on the GPU, so the lower limit is not remembered.
_SMALLEST_LESSON = 16
# Queued at once for each core. Other jobs wait behind them.
_BATCHES_AHEAD = 16


class Device:
    """Shares a GPU or the CPU's cores among threads, batch by batch. Urgent threads go first, the others in turn."""

    def __init__(self, name: str = "auto", exact: bool = False, cores: int | None = None) -> None:
        self.torch = choose_device(name)
        self.is_gpu = self.torch.type == "cuda"
        self.exact = exact
        self.jpeg_decoder = JpegDecoder(self.torch) if self.is_gpu and not exact else None
        self.dtype = torch.float16 if self.is_gpu and not exact else torch.float32
        self.batch_size = _gpu_batch_size(self.torch) if self.is_gpu else 1
        self.cores = cores or os.cpu_count() or 1
        self._free = _GPU_TURNS if self.is_gpu else self.cores
        self._waiting: list[tuple[bool, int]] = []
        self._tickets = itertools.count()
        self._changed = threading.Condition()
        self._thread = threading.local()
        self._largest: dict[str, int] = {}
        self._per_core = {
            urgent: ThreadPoolExecutor(self.cores, "core", self.enter_thread, (urgent,)) for urgent in (False, True)
        }
        self.description = "the CPU"
        if self.is_gpu:
            precision = "full" if exact else "half"
            self.description = f"CUDA ({torch.cuda.get_device_name(self.torch)}), {precision} precision"
            if exact:
                LOAN.forbid_tf32()
            torch.linalg.inv_ex(torch.ones(1, 1, device=self.torch))  # the first call is not safe from two threads
        log.info("Models run on %s.", self.description)

    def enter_thread(self, urgent: bool = False) -> None:
        """Give the calling thread its rank and, on a GPU, a stream of its own."""
        if self.is_gpu and self.exact:
            LOAN.forbid_tf32()
        if not hasattr(self._thread, "urgent"):
            self._thread.urgent = urgent
            self._use_threads(1)
            if self.is_gpu:
                torch.cuda.set_stream(torch.cuda.Stream(self.torch, priority=-int(urgent)))

    @contextmanager
    def turn(self, one_core: bool = False) -> Iterator[None]:
        """Hold the device. Keep it short, since others wait for it. A nested turn is free."""
        if getattr(self._thread, "holding", False):
            yield
            return
        urgent, share = getattr(self._thread, "urgent", False), 1 if one_core or self.is_gpu else self.cores
        with self._changed:
            ticket = (not urgent, next(self._tickets))
            self._waiting.append(ticket)
            # Urgent work that needs little shares the device at once, and the next turn waits that much longer.
            self._changed.wait_for(
                lambda: (urgent and share == 1) or (self._free >= share and ticket == min(self._waiting))
            )
            self._waiting.remove(ticket)
            self._free -= share
            self._changed.notify_all()
        self._thread.holding = True
        try:
            self._use_threads(share)
            with torch.inference_mode():
                yield
        finally:
            self._thread.holding = False
            with self._changed:
                self._free += share
                self._changed.notify_all()

    def in_batches(self, name: str, count: int, size: int, work: Callable[[slice], T]) -> list[T]:
        """Call `work` on slices of `count` items. Out of GPU memory halves the size for `name`."""
        results, start = [], 0
        while start < count:
            part = slice(start, min(count, start + min(size, self._largest.get(name, size))))
            try:
                with self.watching():
                    results.append(work(part))
            except torch.OutOfMemoryError:
                if part.stop - start == 1:
                    raise
                size = (part.stop - start) // 2
                if size >= _SMALLEST_LESSON:
                    self._largest[name] = size
                log.warning("Out of GPU memory in %s; going on in batches of %d.", name, size)
            else:
                start = part.stop
        return results

    def in_turns(self, name: str, count: int, size: int, work: Callable[[slice], T]) -> list[T]:
        """`in_batches` with a turn for each. On a CPU they run side by side, each on a core of its own.

        That is faster than sharing small tensors among cores, and gives the same bits however many cores there are.
        """

        def one(part: slice) -> T:
            with self.turn(one_core=True):
                return work(part)

        if self.is_gpu or count <= size:
            return self.in_batches(name, count, size, one)
        parts = [slice(start, min(count, start + size)) for start in range(0, count, size)]
        cores, step = self._per_core[getattr(self._thread, "urgent", False)], _BATCHES_AHEAD * self.cores
        return [
            result for start in range(0, len(parts), step) for result in cores.map(one, parts[start : start + step])
        ]

    def run(self, name: str, model: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        """`model` over `inputs`, as float32 on the CPU. A CPU takes each alone, so no batch mate can move it."""

        def work(part: slice) -> Tensor:
            return to_host(model(inputs[part].to(self.torch, non_blocking=True)).float())

        result = torch.cat(self.in_turns(name, len(inputs), self.batch_size, work))
        # NaN would read as "not measured", and so pass every threshold.
        if not result.isfinite().all():
            raise Unavailable(f"The output of {name} is not finite. Set PAIRSIEVE_EXACT=1 to run it in float32.")
        return result

    def wait(self) -> None:
        """Until the GPU has done all that this thread gave it."""
        wait_for(self.torch)

    def upload(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.torch, non_blocking=True)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around work that may break the GPU."""
        try:
            yield
        except RuntimeError:
            self._exit_if_broken()
            raise

    def _exit_if_broken(self) -> None:
        """After some CUDA errors every later call fails too. A new process is the only cure."""
        try:
            self.wait()
        except RuntimeError as error:
            if LOAN.is_callers_process:
                raise Unavailable(f"The GPU no longer works for this process. Restart Python. {error}") from error
            log.critical("The GPU no longer works for this process, so the worker ends: %s", error)
            os._exit(os.EX_SOFTWARE)

    def _use_threads(self, count: int) -> None:
        if getattr(self._thread, "threads", None) != count:
            LOAN.use_threads(count)
            self._thread.threads = count


def _gpu_batch_size(gpu: torch.device) -> int:
    gigabytes = torch.cuda.get_device_properties(gpu).total_memory / 2**30
    return 256 if gigabytes > 38 else 128 if gigabytes > 20 else 64

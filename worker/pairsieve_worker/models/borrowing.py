"""In the library, the process is the caller's. What models change of its settings goes back when the call ends."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")
_SET_ON_IMPORT = ("TOKENIZERS_PARALLELISM", "TORCHINDUCTOR_CACHE_DIR")  # by open_clip and torch


class Loan:
    def __init__(self) -> None:
        self.is_callers_process = False
        self._undo = ExitStack()
        self._setting_threads = threading.Lock()

    @contextmanager
    def during_call(self) -> Iterator[None]:
        self.is_callers_process = True
        with self._undo:
            for name in _SET_ON_IMPORT:
                self._undo.callback(_set_variable, name, os.environ.get(name))
            os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
            if torch := sys.modules.get("torch"):  # it is imported only once a model needs it
                self._undo.callback(torch.set_default_dtype, torch.get_default_dtype())
                torch.set_default_dtype(torch.float32)
            yield

    def use_threads(self, count: int) -> None:
        """For the calling thread alone. In torch, a thread starts with the number that any thread set last."""
        import torch

        with self._setting_threads:
            torch.get_num_threads()  # or its first computation would take that number over
            usual = _in_new_thread(torch.get_num_threads) if self.is_callers_process else count
            torch.set_num_threads(count)
            if usual != count:
                _in_new_thread(lambda: torch.set_num_threads(usual))

    def forbid_tf32(self) -> None:
        import torch

        if torch.backends.cudnn.allow_tf32:
            torch.backends.cudnn.allow_tf32 = False
            self._undo.callback(setattr, torch.backends.cudnn, "allow_tf32", True)


def _in_new_thread(function: Callable[[], T]) -> T:
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


LOAN = Loan()

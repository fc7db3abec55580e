"""In the library, the process is the caller's. What models change of its settings goes back when the call ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_SET_ON_IMPORT = ("TOKENIZERS_PARALLELISM", "TORCHINDUCTOR_CACHE_DIR")  # by open_clip and torch


class Loan:
    def __init__(self) -> None:
        self.is_callers_process = False
        self._undo: ExitStack | None = None
        self._has_noted = False

    @contextmanager
    def during_call(self) -> Iterator[None]:
        """torch is imported only once a model needs it, which may be in the middle of the call."""
        self.is_callers_process, self._has_noted = True, False
        with ExitStack() as self._undo:
            for name in _SET_ON_IMPORT:
                self._undo.callback(_set_variable, name, os.environ.get(name))
            os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
            if "torch" in sys.modules:
                self.note_settings()
            yield

    def note_settings(self) -> None:
        """Call it before the first change."""
        import torch

        if self._undo and not self._has_noted:
            self._has_noted = True
            # Each thread has a number of its own, but starts with the one that any thread set last.
            self._undo.callback(torch.set_num_threads, torch.get_num_threads())
            self._undo.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)

    def forbid_tf32(self) -> None:
        import torch

        if torch.backends.cudnn.allow_tf32:
            torch.backends.cudnn.allow_tf32 = False
            if self._undo:
                self._undo.callback(setattr, torch.backends.cudnn, "allow_tf32", True)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


LOAN = Loan()

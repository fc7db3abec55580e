"""In the library, the process is the caller's. What a job changes of torch's settings goes back when the call ends."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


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


LOAN = Loan()

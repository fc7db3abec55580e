"""Hands freed memory back to the system.

glibc keeps a heap for each thread and shrinks it only from its end. Images of ever different sizes leave holes in all
of them, so a worker would grow for as long as it runs.
"""

import ctypes
import time
from collections.abc import Callable

_SECONDS = 5


def keep_trimming(is_wanted: Callable[[], object] = lambda: True) -> None:
    """For ever, where the C library is glibc. The others trim by themselves."""
    while trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        time.sleep(_SECONDS)
        if is_wanted():
            trim(0)

"""Memory that a subprocess writes as a file and the worker reads in place, outside a container's small /dev/shm."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_BYTES = 2**29  # of addresses: only what is written takes memory
_KEPT_BYTES = 2**25


class Block:
    def __init__(self) -> None:
        self._descriptor = os.memfd_create("pairsieve")
        self.path = f"/proc/{os.getpid()}/fd/{self._descriptor}"
        self.trim()
        self.bytes = np.frombuffer(mmap.mmap(self._descriptor, _BYTES), np.uint8)

    def write(self, array: np.ndarray) -> None:
        """Over the block's start. Through `bytes`, each page that is new to this process would cost a fault."""
        os.pwrite(self._descriptor, array.ravel().data, 0)

    def trim(self) -> None:
        """Give back the memory that an unusually large batch took."""
        os.ftruncate(self._descriptor, _KEPT_BYTES)
        os.ftruncate(self._descriptor, _BYTES)


class Blocks:
    """A block is used again, since the first write to a page costs more than the copy."""

    def __init__(self) -> None:
        self._idle: list[Block] = []

    @contextmanager
    def lent(self) -> Iterator[Block]:
        try:
            block = self._idle.pop()
        except IndexError:
            block = Block()
        try:
            yield block
        finally:
            block.trim()
            self._idle.append(block)

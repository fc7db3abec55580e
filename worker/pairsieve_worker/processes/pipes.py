"""Messages between a worker and its subprocesses."""

import pickle
import socket
import struct
from itertools import accumulate, pairwise
from typing import Any

import numpy as np


def send(pipe: socket.socket, message: Any) -> None:
    """Arrays go beside the pickle, uncopied. Only a worker and its own subprocesses hold these sockets."""
    buffers: list[pickle.PickleBuffer] = []
    parts = [memoryview(pickle.dumps(message, 5, buffer_callback=buffers.append)), *(b.raw() for b in buffers)]
    pipe.sendall(struct.pack(f"{len(parts) + 1}Q", len(parts), *map(len, parts)))
    for part in reversed(parts):
        pipe.sendall(part)


def receive(pipe: socket.socket) -> Any:
    sizes = _read(pipe, 8 * int(_read(pipe, 8).view(np.uint64)[0])).view(np.uint64)[::-1].tolist()
    body = _read(pipe, sum(sizes)).data
    head, *buffers = reversed([body[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))])
    return pickle.loads(head, buffers=buffers)


def _read(pipe: socket.socket, size: int) -> np.ndarray:
    """In one system call where it can: `multiprocessing`'s own pipes fight for the GIL every 64 KB."""
    data, done = np.empty(size, np.uint8), 0
    while done < size:
        received = pipe.recv_into(data[done:].data, size - done, socket.MSG_WAITALL)
        if not received:
            raise EOFError
        done += received
    return data

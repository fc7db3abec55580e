"""The process that forks a subprocess for each request on its standard input, and what a subprocess does."""

import os
import selectors
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from typing import NoReturn

from pairsieve_worker.processes.large_images import ask_through
from pairsieve_worker.processes.pipes import receive, send


def serve() -> NoReturn:
    """When the worker is gone, however that came about, this takes all subprocesses with it."""
    requests, statuses = socket.socket(fileno=os.dup(0)), dict[int, socket.socket]()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    endings, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    selector = selectors.PollSelector()
    for source in (requests, endings):
        selector.register(source, selectors.EVENT_READ)
    while True:
        if selector.select()[0][0].fileobj is endings:
            endings.recv(4096)
            _tell_exit_codes(statuses)
        elif descriptors := socket.recv_fds(requests, 1, 2)[1]:
            pipe, status = (socket.socket(fileno=descriptor) for descriptor in descriptors)
            if not (pid := os.fork()):
                _be_subprocess(pipe, status, [requests, endings, wake, *statuses.values()])
            statuses[pid] = status
            pipe.close()
        else:
            os.killpg(0, signal.SIGKILL)


def _tell_exit_codes(statuses: dict[int, socket.socket]) -> None:
    while statuses and (ended := os.waitpid(-1, os.WNOHANG))[0]:
        with statuses.pop(ended[0]) as status, suppress(ConnectionError):
            status.sendall(b"%d" % os.waitstatus_to_exitcode(ended[1]))


def _be_subprocess(pipe: socket.socket, status: socket.socket, inherited: list[socket.socket]) -> NoReturn:
    try:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        for other in inherited:
            other.close()
        pipe.setblocking(True)
        status.setblocking(True)
        threading.Thread(target=_exit_with_worker, args=(status,), daemon=True).start()
        (folder, environment, sys.path[:]), niceness = receive(pipe)
        with suppress(FileNotFoundError):  # it has been removed since
            os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        tempfile.tempdir = None
        os.nice(niceness)
        _answer_calls(pipe)
    except (EOFError, ConnectionError):
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _answer_calls(pipe: socket.socket) -> NoReturn:
    ask_through(pipe)
    while True:
        function, args, kwargs = receive(pipe)
        try:
            send(pipe, (None, function(*args, **kwargs)))
        except Exception as error:
            error.add_note(traceback.format_exc())
            send(pipe, (error, None))


def _exit_with_worker(status: socket.socket) -> None:
    """Even if the server was killed first."""
    with suppress(ConnectionError):
        status.recv(1)
    os._exit(0)

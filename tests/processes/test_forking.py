import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pairsieve_worker.processes.forking import FORKER
from pairsieve_worker.processes.pool import Died, ProcessPool
from tests.harness import wait_for


@pytest.mark.parametrize(("end", "given", "code"), [(os._exit, 7, 7), (signal.raise_signal, signal.SIGALRM, -14)])
def test_a_death_is_told_with_its_exit_code_and_costs_one_call(end, given, code):
    pool = ProcessPool(1)
    first = pool.call(os.getpid)
    assert pool.call(os.getpid) == first
    with pytest.raises(Died) as death:
        pool.call(end, given)
    assert death.value.exit_code == code
    assert pool.call(os.getpid) != first


def test_a_subprocess_that_died_while_idle_costs_nothing():
    pool = ProcessPool(1)
    os.kill(first := pool.call(os.getpid), signal.SIGKILL)
    wait_for(lambda: not pool._idle[0].is_alive())
    assert pool.call(os.getpid) != first


def test_a_killed_server_is_started_again():
    server = psutil.Process(ProcessPool(1).call(os.getppid))
    server.kill()
    wait_for(lambda: server.status() == psutil.STATUS_ZOMBIE and server.num_threads() == 1)
    assert ProcessPool(1).call(os.getppid) not in (server.pid, 1)


def test_stopping_ends_a_busy_subprocess():
    pool = ProcessPool(1)
    pool.call(os.getpid)
    with ThreadPoolExecutor() as threads:
        sleeping = threads.submit(pool.call, time.sleep, 600)
        wait_for(lambda: not pool._idle)
        time.sleep(0.1)
        FORKER.stop()
        assert isinstance(sleeping.exception(60), Died)


def test_subprocesses_follow_the_environment(monkeypatch):
    pool = ProcessPool(1)
    assert pool.call(os.getenv, "SET_IN_A_LATER_CELL") is None
    monkeypatch.setenv("SET_IN_A_LATER_CELL", "yes")
    FORKER.follow()
    assert pool.call(os.getenv, "SET_IN_A_LATER_CELL") == "yes"
    monkeypatch.undo()
    FORKER.follow()
    assert pool.call(os.getenv, "SET_IN_A_LATER_CELL") is None

"""The command that runs all GPU rows keeps to its time."""

import subprocess
import sys
import time

import psutil
import pytest

from benchmarks.gpu import outcome
from tests.harness import wait_for


@pytest.mark.parametrize(("code", "said"), [(0, "done"), (3, "failed with exit code 3")])
def test_a_part_that_ends_is_reported_as_it_ended(code, said):
    assert outcome(subprocess.Popen([sys.executable, "-c", f"exit({code})"]), time.monotonic() + 300) == said


def test_a_part_that_overruns_is_stopped_with_all_that_it_started():
    part = subprocess.Popen(["sh", "-c", "sleep 600 & wait"])
    (child,) = wait_for(psutil.Process(part.pid).children)
    assert outcome(part, time.monotonic()) == "stopped, out of time"
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)

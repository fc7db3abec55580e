from pathlib import Path

import pytest

from benchmarks.edits import opened
from worker.copies.tools import Tools

PHOTOS = Path(__file__).resolve().parents[2] / "examples" / "photos" / "images"


@pytest.fixture(scope="session")
def tools(device):
    return Tools(lambda: device)


@pytest.fixture(scope="session")
def photos():
    names = ("astronaut", "coffee", "cat", "rocket", "cameraman", "coins")
    return [opened((PHOTOS / f"{name}.jpg").read_bytes()) for name in names]

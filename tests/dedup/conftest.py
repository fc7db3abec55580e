from pathlib import Path

import pytest

from pairsieve_worker.dedup.tools import Tools

PHOTOS = Path(__file__).resolve().parents[2] / "examples" / "photos" / "images"


@pytest.fixture(scope="session")
def tools(device):
    return Tools(lambda: device)

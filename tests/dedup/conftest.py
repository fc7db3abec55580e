from pathlib import Path

import pytest

from pairsieve_worker.dedup.context import DedupContext

PHOTOS = Path(__file__).resolve().parents[2] / "examples" / "photos" / "images"


@pytest.fixture(scope="session")
def context(device):
    return DedupContext(lambda: device)

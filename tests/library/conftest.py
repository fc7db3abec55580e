import os

import pytest

from tests.harness import pairs, picture, write_manifest


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PAIRSIEVE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PAIRSIEVE_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture
def manifest(tmp_path):
    """Four good pairs, a copy of the first, and a small image."""
    copy = {"key": "copy", "image": picture(0), "caption": "The first pattern once more"}
    small = {"key": "small", "image": picture(9, (40, 40)), "caption": "A pattern that is too small"}
    return write_manifest(tmp_path, [*pairs(4), copy, small])

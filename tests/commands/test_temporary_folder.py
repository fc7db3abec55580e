"""TMPDIR may be too long to hold a Unix socket, or have signs that mean something in a URL."""

import tempfile

import pytest
from redis import Redis

from app.embedded import stack
from pairsieve.settings import Settings


@pytest.mark.parametrize("name", ["t" * 120, "é" * 40, "a?b#%41"])
def test_the_embedded_valkey_starts_in_any_tmpdir(monkeypatch, name):
    with tempfile.TemporaryDirectory(suffix=name, dir="/tmp") as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        with stack(Settings(workers=0)) as url:
            assert Redis.from_url(url).ping()

"""TMPDIR may be too long to hold a Unix socket, or have signs that mean something in a URL."""

import tempfile

import pytest
from redis import Redis

from pairsieve.settings import Settings
from pairsieve_app.embedded import stack
from tests.harness import NO_MODELS, flags, pairs, report_in, run, write_manifest


@pytest.mark.parametrize("name", ["t" * 120, "é" * 40, "a?b#%41"])
def test_the_embedded_valkey_starts_in_any_tmpdir(monkeypatch, name):
    with tempfile.TemporaryDirectory(suffix=name, dir="/tmp") as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        with stack(Settings(workers=0)) as url:
            assert Redis.from_url(url).ping()


def test_curate_runs_in_a_long_tmpdir_and_leaves_nothing_there(monkeypatch, tmp_path):
    (folder := tmp_path / ("t" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    run("curate", write_manifest(tmp_path, pairs(2)), "--out", tmp_path / "out", *flags(NO_MODELS), data_dir=tmp_path)
    assert report_in(tmp_path / "out")["kept"] == 2
    assert not list(folder.iterdir())

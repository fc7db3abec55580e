import errno
import os
from types import SimpleNamespace

import pytest

from pairsieve.sources.fetch import read_images


def test_each_reference_gets_its_bytes_or_its_reason(tmp_path):
    (tmp_path / "file").write_bytes(b"0123456789")
    (tmp_path / "small").write_bytes(b"abc")
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    os.mkfifo(tmp_path / "pipe")
    expected = [
        (("file", 2, 3), b"234"),
        (("file", 0, 0), b""),
        (("file", None, None), "file_too_large"),
        (("file", 8, 5), "unreadable"),
        (("gone", None, None), "not_found"),
        (("n" * 999, None, None), "not_found"),
        (("pipe", None, None), "unreadable"),
        (("loop", None, None), "unreadable"),
        ((".", None, None), "unreadable"),
        (("small", None, None), b"abc"),
    ]
    found = read_images([(str(tmp_path / name), *place) for (name, *place), _ in expected], max_bytes=5)
    assert [getattr(answer, "reason", answer) for answer in found] == [answer for _, answer in expected]


def test_a_fault_of_the_machine_is_not_a_bad_row(tmp_path, monkeypatch):
    def exhausted(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="Too many"):
        patch.setattr(os, "open", exhausted)
        list(read_images([(str(tmp_path / "file"), None, None)], 5))


def test_reading_ahead_in_a_store_is_bounded_and_skips_wide_gaps(monkeypatch):
    size, asked = 1 << 20, []
    store = SimpleNamespace(cat_file=lambda _, start, end: asked.append(end - start) or bytes(end - start))
    monkeypatch.setattr("pairsieve.sources.fetch.file_system", lambda _: store)
    images = read_images([("s3://bucket/0.tar", number * size, size) for number in range(1_000)], size)
    assert len(next(images)) == size
    images.close()
    assert asked == [8 * size] * 5
    asked.clear()
    assert len(list(read_images([("s3://bucket/0.tar", number * size, 100) for number in range(9)], size))) == 9
    assert asked == [100] * 9

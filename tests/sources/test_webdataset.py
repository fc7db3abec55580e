"""A key ends at the first dot in a WebDataset shard, and not in a plain tar."""

import pytest

from pairsieve.errors import InvalidInput
from tests.sources.forms import write_tar
from tests.sources.reading import opened, pairs, pick


@pytest.fixture(params=["t.tar", "t.tar.gz"])
def tar(request, tmp_path):
    """Each file holds its own name."""

    def write(names):
        members = [(name, b"{}" if name.endswith(".json") else name.encode()) for name in names]
        return write_tar(tmp_path / request.param, members)

    return write


def shard(keys, extensions):
    return [f"{key}.{extension}" for key in keys for extension in extensions.split()]


@pytest.mark.parametrize("keys", [["000"], ["a.b/sample_x", "a.b/sample_y"], [f"n{n:03}" for n in range(50)]])
@pytest.mark.parametrize(
    ("extensions", "image", "caption"),
    [
        ("jpg seg.png txt", "jpg", "txt"),
        ("seg.png seg.json txt jpg json depth.npy", "jpg", "txt"),
        ("input.jpg txt", "input.jpg", "txt"),
        ("input.jpg caption.txt", "input.jpg", "caption.txt"),
        ("jpg ocr.txt txt", "jpg", "txt"),
    ],
)
def test_all_files_of_a_key_are_one_sample(tar, keys, extensions, image, caption):
    source = tar(shard(keys, extensions))
    assert pairs(source) == [(key, f"{key}.{image}".encode(), f"{key}.{caption}") for key in keys]
    assert opened(source).has_captions


@pytest.mark.parametrize("prefix", ["", "img_"])
def test_a_field_that_only_a_late_sample_has(tar, prefix):
    keys = [f"{prefix}{number:03}" for number in range(50)]
    source = tar([*shard(keys[:-1], "jpg txt"), *shard(keys[-1:], "jpg mask0.png txt")])
    assert pick(source, "key", "raw_caption") == [(key, f"{key}.txt") for key in keys]


def test_a_shard_without_captions(tar):
    assert pairs(tar(shard(["0", "1"], "jpg seg.png cls"))) == [("0", b"0.jpg", None), ("1", b"1.jpg", None)]


@pytest.mark.parametrize(
    ("extensions", "role", "choice", "pair"),
    [
        ("left.jpg right.jpg txt", "image", "right.jpg", ("0", b"0.right.jpg", "0.txt")),
        ("jpg long.txt short.txt", "caption", "short.txt", ("0", b"0.jpg", "0.short.txt")),
    ],
)
def test_a_choice_of_fields_is_the_users(tar, extensions, role, choice, pair):
    source = tar(shard("01", extensions))
    with pytest.raises(InvalidInput, match=f"0.{choice} could be the {role}.*--{role}-col"):
        opened(source)
    assert pairs(source, **{role: choice})[:-1] == [pair]


def test_one_ambiguous_sample_costs_its_row(tar):
    source = tar([*shard("012", "jpg txt"), *shard("3", "left.jpg right.jpg txt")])
    assert pick(source, "problem") == [(None,)] * 3 + [("invalid_sample",)]


@pytest.mark.parametrize(
    "names",
    [
        shard(["photo", "photo.v2", "001", "001.v2", "2024.01.15", "2024.01.16"], "jpg txt"),
        shard(["a", "a.edited", "b", "b.edited"], "jpg txt"),
        shard(["a", "a.edited", "b", "b.edited"], "jpg json"),
        [*shard(["a", "b", "photo"], "jpg txt"), "photo.edited.jpg"],
        shard(["a", "b"], "jpg txt v2.jpg"),
        shard(["a", "b", "001"], "jpg v2.jpg"),
        ["1.a.jpg", "1.b.jpg", "1.a.txt", "1.b.txt"],
        ["1.a.jpg", "1.b.txt", "2.a.jpg", "2.b.txt", "1.b.jpg", "1.a.txt", "2.b.jpg", "2.a.txt"],
        ["12.jpg", "12.txt", "12.1.jpg", "12.2.jpg"],
        shard(["a", "b"], "left.jpg right.jpg"),
        shard([f"cat.{number}" for number in range(40)], "jpg"),
    ],
)
def test_no_image_of_a_plain_tar_is_lost_or_takes_anothers_caption(tar, names):
    stems = [name.removesuffix(".jpg") for name in names if name.endswith(".jpg")]
    expected = [(stem, f"{stem}.jpg".encode(), f"{stem}.txt" if f"{stem}.txt" in names else None) for stem in stems]
    assert sorted(pairs(tar(names))) == sorted(expected)

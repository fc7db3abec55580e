"""What `datasets` writes with `save_to_disk`."""

import shutil

import datasets
import pytest

from pairsieve.errors import InvalidInput
from tests.sources.reading import PAIRS, opened, pairs, pick, rows


@pytest.fixture
def dataset():
    records = [
        {"key": key, "image": {"bytes": image, "path": None}, "text": text, "n": 1} for key, image, text in PAIRS
    ]
    return datasets.Dataset.from_list(records).cast_column("image", datasets.Image(decode=False))


def test_a_saved_dataset_is_read_without_its_caches(dataset, tmp_path):
    dataset.save_to_disk(tmp_path / "saved", num_shards=2)
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"n": 2})
    assert list((tmp_path / "saved").glob("cache-*.arrow"))
    packed = [shutil.make_archive(tmp_path / "packed", form, tmp_path, "saved") for form in ("zip", "gztar")]
    for source in tmp_path / "saved", tmp_path / "saved/data-*.arrow", *packed:
        assert pairs(source) == PAIRS
        assert pick(source, "in:n") == [(1,)] * 4
    assert opened(tmp_path / "saved").extra_columns == ["n"]


def test_every_split_is_read_or_the_one_that_is_named(dataset, tmp_path):
    datasets.DatasetDict(test=dataset.select([0]), train=dataset.select([1, 2, 3])).save_to_disk(tmp_path)
    assert (pairs(tmp_path), pairs(tmp_path / "train")) == (PAIRS, PAIRS[1:])


def test_a_cut_or_missing_shard_is_refused(dataset, tmp_path):
    dataset.save_to_disk(tmp_path, num_shards=2)
    shard = tmp_path / "data-00001-of-00002.arrow"
    data = shard.read_bytes()
    for end in 0, 100, len(data) - 100:
        shard.write_bytes(data[:end])
        with pytest.raises(InvalidInput, match="truncated or damaged"):
            rows(tmp_path)
    shard.unlink()
    with pytest.raises(InvalidInput, match=f"lists {shard.name}, which is missing"):
        opened(tmp_path)

import pyarrow as pa
import pytest

from pairsieve.jobs.layout import data_files
from pairsieve.recipe.output import ExportOptions
from pairsieve_worker.export.sharding import shard_numbers
from tests.export.exporting import export
from tests.export.test_shards import image_file

SPLITS = ["train", "val", "train", "train", "val", "train", "val", "train"]
OPTIONS = {"splits": {"val": 0.3}, "shard_size": 2}


def test_each_split_numbers_its_own_shards(out):
    export(out, [image_file()] * 8, {"split": SPLITS}, **OPTIONS)
    rows = {name: out.read_table(name)["row"].to_pylist() for name in out.walk() if name.endswith(".parquet")}
    assert rows == {
        "shards/train/00000.parquet": [0, 2],
        "shards/train/00001.parquet": [3, 5],
        "shards/train/00002.parquet": [7],
        "shards/val/00000.parquet": [1, 4],
        "shards/val/00001.parquet": [6],
    }
    assert shard_numbers(pa.chunked_array([SPLITS]), 2, {}).tolist() == [0, 0, 0, 1, 0, 1, 1, 2]


def test_an_inputs_own_split_column_does_not_divide_shards(out):
    export(out, [image_file()] * 8, {"split": SPLITS})
    assert out.walk() == ["shards/00000.parquet", "shards/00000.tar"]


@pytest.mark.parametrize(
    ("form", "loader", "column"), [("webdataset", "webdataset", "jpg"), ("folder", "imagefolder", "image")]
)
def test_hugging_face_finds_each_split(out, load_dataset, form, loader, column):
    export(out, [image_file(row) for row in range(8)], {"split": SPLITS}, format=form, **OPTIONS)
    files = data_files(ExportOptions(format=form, **OPTIONS), ["train", "val"])
    dataset = load_dataset(
        loader, data_files={split: [*map(out.locate, patterns)] for split, patterns in files.items()}
    )
    shades = {split: sorted(sample[column].getpixel((0, 0))[0] for sample in dataset[split]) for split in dataset}
    assert shades == {"train": [0, 2, 3, 5, 7], "val": [1, 4, 6]}

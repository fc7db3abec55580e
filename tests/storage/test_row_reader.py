import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader


@pytest.fixture
def reader(tmp_path):
    """Rows 0-99 have a vector unless they are a multiple of 7; rows 100-129 lack the column."""
    folder = Folder.at(tmp_path)
    vectors = [np.full(3, n, np.float16).tobytes() if n % 7 else None for n in range(100)]
    folder.write_table("a.parquet", pa.table({"n": range(100), "vector": vectors}), row_group_size=3)
    folder.write_table("b.parquet", pa.table({"n": range(100, 130)}))
    return RowReader([(folder, "a.parquet", 100), (folder, "b.parquet", 30)]) + RowReader.of(
        pa.table({"n": [130, 131]})
    )


@pytest.mark.parametrize("ids", [[], [99, 100], [0, 5, 6, 98, 129, 131], range(132), range(1, 132, 2)])
def test_rows_are_numbered_across_parts(reader, ids):
    assert reader.column(np.array(ids, int), "n", pa.int64()).to_pylist() == list(ids)


def test_missing_vectors_are_zeros(reader):
    assert reader.matrix(np.array([6, 7, 99, 100]), "vector", np.float16)[:, 2].tolist() == [6, 0, 99, 0]
    assert reader.matrix(np.array([7, 100]), "vector", np.float16).shape == (2, 0)


def test_only_the_needed_row_groups_are_read(reader, monkeypatch):
    asked, read = [], pq.ParquetFile.read_row_groups

    def noting(file, groups, *args, **options):
        asked.extend(groups)
        return read(file, groups, *args, **options)

    monkeypatch.setattr(pq.ParquetFile, "read_row_groups", noting)
    reader.column(np.array([4, 5, 90]), "n", pa.int64())
    assert asked == [1, 30]

import numpy as np
import pyarrow as pa
import pytest

from pairsieve.storage.batch_files import write_records
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader, Selection
from tests.operations.s3_servers import calls_changed, s3_server

TABLE = pa.table({"number": np.arange(10_003), "data": [b"%d" % number for number in range(10_003)]})


@pytest.fixture
def records(tmp_path):
    folder = Folder.at(tmp_path)
    write_records(folder, "a.arrow", TABLE.schema, [TABLE.slice(0, 13), TABLE.slice(13, 2), TABLE.slice(15)])
    return RowReader([(folder, "a.arrow", len(TABLE))])


@pytest.mark.parametrize("rows", [[0], [7, 8, 14, 15, 10_002], range(10_003), range(3, 10_003, 9)])
def test_any_rows_of_a_records_file_are_read(records, rows):
    assert records.read(np.array(rows), TABLE.schema) == TABLE.take(np.array(rows))


def test_a_column_that_the_file_lacks_is_null(records):
    assert records.column(np.array([1, 9]), "other", pa.string()).to_pylist() == [None, None]


def test_a_selection_reads_only_what_its_table_lacks(records):
    some = RowReader([Selection(np.array([5, 50, 500]), pa.table({"number": [-1, -2, -3]}), lambda _: records)])
    assert some.read(np.array([0, 2]), TABLE.schema).to_pydict() == {"number": [-1, -3], "data": [b"5", b"500"]}


def test_an_object_store_sends_most_of_a_file_at_once_and_single_rows_alone(tmp_path):
    def ranges_fetched(rows):
        calls = []
        with calls_changed(lambda method, arguments: calls.append(arguments.get("Range"))):
            assert reader.read(rows, TABLE.schema) == TABLE.take(rows)
        return [np.array(call.removeprefix("bytes=").split("-"), int) for call in calls if call]

    with s3_server("moto", tmp_path):
        write_records(folder := Folder("s3://pairs/data"), "a.arrow", TABLE.schema, [TABLE])
        reader = RowReader([(folder, "a.arrow", len(TABLE))])
        assert len(ranges_fetched(np.arange(len(TABLE)))) < 10
        assert sum(last - first for first, last in ranges_fetched(np.array([5, 9000]))) < folder.size("a.arrow") / 4

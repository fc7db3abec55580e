import errno
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pairsieve.errors import Conflict
from pairsieve.jobs.collections import Collection
from pairsieve.jobs.segments import divided
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.index.migration import migrate
from pairsieve_worker.dedup.index.writing import RECORD, store_segment
from tests.dedup.index.stored import FILLERS, filler, join, keys_found, table_of

ALL = ["photo0", "photo1", "photo2", "photo2", None]


class ReadOnly(Folder):
    """Permissions would not stop root."""

    def __truediv__(self, name):
        return ReadOnly(self.locate(name))

    def create(self, name, **options):
        raise OSError(errno.EROFS, "Read-only file system")


@pytest.fixture
def old(collection, table, context_for):
    return join(collection, "old", table, context_for(), in_format_1=True)


def latest_as_the_release_reads_it(collection):
    return collection.folder.read_json(f"versions/{collection.folder.names('versions')[-1]}")


def test_jobs_index_it_side_by_side_and_the_next_to_join_drops_its_file(collection, old, table, arriving, context_for):
    context, version = context_for(), collection.latest()
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda _: keys_found(collection, arriving, context), range(3))) == [ALL] * 3
    assert collection.latest() == version and latest_as_the_release_reads_it(collection)["number"] == 1
    collection.tidy(["old"])
    assert set(collection.folder.walk("members")) == old.files() and len(old.files()) == 10

    join(collection, "new", table_of(arriving[4:]), context)
    assert set(collection.folder.walk("members/old")) == old.files() - {old.file}
    assert collection.reader(collection.latest().members[:1]).read(np.arange(FILLERS), RECORD) == table
    assert keys_found(collection, arriving[:4], context) == ALL[:4]
    with pytest.raises(Conflict, match="Upgrade pairsieve"):
        latest_as_the_release_reads_it(collection)


def test_one_that_was_stopped_is_not_used_and_is_finished(collection, old, arriving, context_for):
    migrate(collection, old, context := context_for())
    collection.folder.remove(old.layout()[1].index)
    join(collection, "new", table_of(arriving[4:]), context)
    assert collection.resolved(collection.latest().members[0]) == old and collection.folder.has(old.file)
    assert keys_found(collection, arriving[:4], context) == ALL[:4]
    assert collection.resolved(old).segments == old.layout()


def test_a_single_pair_does_not_wait_for_it(collection, old, arriving, context_for):
    assert keys_found(collection, arriving, context_for(), migrates=False) == ALL
    assert collection.folder.walk("members") == [old.file]


def test_a_collection_that_cannot_be_written_is_read(collection, old, table, context_for, tmp_path, caplog):
    rows = [one | {"sha256": one["sha256"][::-1]} for one in table[1000:3100].to_pylist()]  # many get an index
    rows.append(filler(FILLERS, rows[0]))
    found = keys_found(Collection(ReadOnly(str(tmp_path)), "all"), rows, context_for(method="semantic"))
    assert found == [one["key"] for one in rows[:-1]] + [None]
    assert collection.folder.walk("members") == [old.file] and "cannot be indexed" in caplog.text


def test_nothing_stays_of_a_member_that_is_withdrawn_meanwhile(collection, old, table, context_for, monkeypatch):
    context = context_for()
    call_each = context.processes.call_each

    def withdrawn_once_it_is_read(function, calls):
        collection.withdraw("old")
        call_each(function, [(*call[:2], RowReader.of(table), call[3]) for call in calls])
        assert collection.folder.walk("members")

    monkeypatch.setattr(context.processes, "call_each", withdrawn_once_it_is_read)
    migrate(collection, old, context)
    assert not collection.folder.walk("members")


def test_a_segment_of_which_a_withdrawal_has_left_only_the_index_is_written_again(collection, table):
    (segment,) = divided("members/job/one", 3)
    for _ in range(2):
        for name in set(segment.files) - {segment.index}:
            collection.folder.remove(name)
        store_segment(collection.folder, segment, RowReader.of(table), np.arange(3))
    assert collection.folder.walk("members") == sorted(segment.files)

import pyarrow as pa
import pytest

from pairsieve.jobs.collections import Collection
from pairsieve.storage.folder import Folder
from pairsieve_worker.dedup.index.migration import migrate
from pairsieve_worker.dedup.marks import plain_marks
from pairsieve_worker.steps.takedown.clear_collection import clear_collection
from tests.dedup.index.stored import FILLERS, join, keys_found
from tests.steps.takedown.traces import found


@pytest.mark.parametrize("state", ["segments", "format 1", "migrated"])
def test_a_segment_is_as_if_it_had_never_had_the_image(state, collection, table, arriving, context_for, tmp_path):
    context, (photo,) = context_for(), table[2500:2501].to_pylist()
    member = join(collection, "first", table, context, in_format_1=state != "segments")
    if state == "migrated":
        migrate(collection, member, context)
    traces = {name: photo[name][-300:-200] for name in ("thumbnail", "sketch", "embedding")} | {"key": b"photo1"}
    assert {name for _, name in found(traces, collection.folder.uri)} == set(traces)
    (ledger := Folder.at(tmp_path / "ledger")).write_table("marks.parquet", plain_marks("sha256", [photo["sha256"]]))
    for _ in range(2):
        clear_collection(collection, ledger, "marks.parquet", context.processes)

    (left,) = collection.latest().members
    assert left.pairs == FILLERS - 1 and not found(traces, collection.folder.uri)
    assert set(collection.folder.walk("members")) == left.files() and left.segments[::2] == member.layout()[::2]
    assert keys_found(collection, arriving, context) == ["photo0", None, "photo2", "photo2", None]
    fresh = Collection(Folder.at(tmp_path), "fresh")
    (never,) = join(fresh, "first", pa.concat_tables([table[2000:2500], table[2501:4000]]), context).segments
    assert collection.folder.read(left.segments[1].index) == fresh.folder.read(never.index)

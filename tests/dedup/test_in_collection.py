from random import Random

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.edits import EDITS
from benchmarks.ledgers import reader_of, row
from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.in_collection import find_in_collection, write_collection_file


def collection(tmp_path, rows, captions):
    """Of `rows` but the first, in two files."""
    folder, reader = Folder.at(tmp_path), reader_of(rows)
    for name, ids in (("a", [2, 1]), ("b", range(3, len(rows)))):
        keys, texts = pa.array([f"key{n}" for n in ids]), pa.array([captions[n] for n in ids])
        write_collection_file(reader, np.array(ids), keys, folder, name, texts)
    return RowReader([(folder, "a", 2), (folder, "b", len(rows) - 3)])


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("pixels", [-1, 0, 1, 2, 2]),
        ("hash", [-1, 0, 1, -1, -1]),
        ("exact", [-1, 0, -1, -1, -1]),
        ("none", [-1] * 5),
    ],
)
def test_copies_of_members_are_found(method, expected, photos, context, tmp_path):
    members = collection(tmp_path, [row(photo) for photo in photos[:4]], "abcd")
    assert members.column(np.arange(3), "key", pa.string()).to_pylist() == ["key1", "key2", "key3"]
    mirrored = row(EDITS["mirrored"](photos[3], Random(0)))
    reader = reader_of([row(photos[0]), row(photos[1]), row(EDITS["shrunk"](photos[2], Random(0))), mirrored, mirrored])
    assert (
        find_in_collection(reader, np.arange(5)[::-1], None, members, DedupOptions(method=method), context)[
            ::-1
        ].tolist()
        == expected
    )


def test_with_captions_only_the_member_with_the_same_one_counts(photos, context, tmp_path):
    members = collection(tmp_path, [row(photos[0])] * 30, [f"caption {n}" for n in range(30)])
    shrunk = row(EDITS["shrunk"](photos[0], Random(0)))
    reader, captions = (
        reader_of([shrunk, row(photos[0]), shrunk, row(photos[1])]),
        ["caption 25", "caption 9", "new", "caption 3"],
    )
    assert find_in_collection(reader, np.arange(4), pa.array(captions), members, DedupOptions(), context).tolist() == [
        24,
        8,
        -1,
        -1,
    ]

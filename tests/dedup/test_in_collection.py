from random import Random

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.edits import EDITS
from benchmarks.ledgers import reader_of, row
from pairsieve.recipe.dedup import DedupOptions
from pairsieve_worker.dedup.in_collection import find_in_collection


def collection(rows, captions):
    """Of `rows` but the first."""
    return reader_of([one | {"caption": text} for one, text in zip(rows, captions, strict=True)][1:], with_files=False)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("pixels", [-1, 0, 1, 2, 2]),
        ("hash", [-1, 0, 1, -1, -1]),
        ("exact", [-1, 0, -1, -1, -1]),
        ("none", [-1] * 5),
    ],
)
def test_copies_of_members_are_found(method, expected, photos, context):
    members = collection([row(photo) for photo in photos[:4]], "abcd")
    mirrored = row(EDITS["mirrored"](photos[3], Random(0)))
    reader = reader_of([row(photos[0]), row(photos[1]), row(EDITS["shrunk"](photos[2], Random(0))), mirrored, mirrored])
    assert (
        find_in_collection(reader, np.arange(5)[::-1], None, members, DedupOptions(method=method), context)[
            ::-1
        ].tolist()
        == expected
    )


def test_with_captions_only_the_member_with_the_same_one_counts(photos, context):
    members = collection([row(photos[0])] * 30, [f"caption {n}" for n in range(30)])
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

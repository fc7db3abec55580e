from itertools import pairwise

import numpy as np
import psutil
import pyarrow as pa
import pytest

from pairsieve.jobs.collections import Collection
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader, Selection
from pairsieve_worker.dedup.holdings import find_held
from pairsieve_worker.dedup.index import blocks, search
from tests.dedup.index.stored import FILLERS, embedding, filler, join, keys_found, table_of

ALL = ["photo0", "photo1", "photo2", "photo2", None]


@pytest.fixture(scope="module")
def filled(tmp_path_factory, table, context_for):
    collection = Collection(Folder.at(tmp_path_factory.mktemp("data")), "all")
    join(collection, "first", table, context_for())
    return collection


@pytest.mark.parametrize("by_caption", [False, True])
@pytest.mark.parametrize(
    ("options", "copies"),
    [
        ({}, 4),
        ({"use_embeddings": False}, 4),
        ({"method": "semantic"}, 2),
        ({"method": "semantic", "min_cosine": 0.85}, 4),
        ({"method": "hash"}, 2),
        ({"method": "exact"}, 1),
        ({"method": "none"}, 0),
    ],
)
def test_each_method_finds_its_copies(options, copies, by_caption, filled, arriving, context_for):
    context = context_for(**options, keep_different_captions=by_caption)
    assert keys_found(filled, arriving, context) == ALL[:copies] + [None] * (5 - copies)


def test_a_close_hash_proposes_a_copy_whose_embedding_is_far(filled, arriving, context_for):
    assert keys_found(filled, [arriving[1] | {"embedding": embedding(FILLERS)}], context_for()) == ["photo1"]


@pytest.mark.parametrize("method", ["pixels", "semantic", "hash"])
def test_with_captions_only_the_image_with_the_same_one_counts(method, collection, table, arriving, context_for):
    """One photo is kept under more captions than an image has candidates, and other images have those too."""
    context, (photo,) = context_for(method=method, keep_different_captions=True), table[2500:2501].to_pylist()
    captions = pa.array([f"caption {number % 50}" for number in range(len(table))])
    join(collection, "first", table.set_column(1, "caption", captions).filter(np.arange(len(table)) != 2500), context)
    join(
        collection, "second", table_of([photo | {"key": f"{n}", "caption": f"caption {n}"} for n in range(50)]), context
    )
    rows = [arriving[1] | {"caption": "caption 45"}, photo | {"caption": "caption 9"}, arriving[1] | {"caption": "new"}]
    assert keys_found(collection, rows, context) == ["45", "9", None]


def test_a_copy_is_found_in_a_crowd_of_look_alikes(collection, table, context_for):
    context, like = context_for(method="semantic", min_cosine=0.999), table[:1].to_pylist()[0]
    crowd = [filler(FILLERS + n, like) | {"embedding": embedding(FILLERS, 0.05 + n / 1e4)} for n in range(25)]
    join(collection, "first", pa.concat_tables([table, table_of(crowd)]), context)
    copies = [one | {"sha256": one["sha256"][::-1]} for one in crowd]
    assert keys_found(collection, copies, context) == [one["key"] for one in crowd]


def test_small_members_are_searched_together_and_named_rightly(collection, table, arriving, context_for):
    context, bounds = context_for(), [0, 5, 300, 2400, 2600, 2700, FILLERS]
    held = [(collection, join(collection, f"job{a}", table[a:b], context)) for a, b in pairwise(bounds)]
    assert [len(block.rows) for block in blocks.blocks_of(held)] == [300, 2000, 400, 2000, 700]
    every = RowReader.of(table_of(arriving))
    reader = RowReader([Selection(np.array([0, 1, 3, 4]), pa.table({}), lambda _: every)])
    assert find_held(reader, np.array([2, 0, 3, 1]), pa.nulls(4), held, context) == {
        0: ("photo0", "job5", "all"),
        1: ("photo1", "job2400", "all"),
        2: ("photo2", "job2700", "all"),
    }


def test_rows_and_blocks_are_taken_a_few_at_a_time(filled, arriving, context_for, monkeypatch):
    monkeypatch.setattr(search, "_ROWS_AT_ONCE", 3)
    monkeypatch.setattr(search, "_BLOCKS_AT_ONCE", 2)
    assert keys_found(filled, arriving, context_for()) == ALL


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux counts the bytes that are read from its cache")
def test_a_search_reads_a_tenth_of_a_collection_at_most(filled, arriving, context_for):
    def read_so_far():
        return sum(one.io_counters().read_chars for one in [psutil.Process(), *psutil.Process().children(True)])

    def bytes_read():
        before = read_so_far()
        assert keys_found(filled, arriving, context_for()) == ALL
        return read_so_far() - before

    assert min(bytes_read() for _ in range(3)) < sum(filled.folder.sizes().values()) / 10  # imports are read too

"""Decimal and thousands marks in the columns that `metadata` judges."""

from itertools import combinations

import pytest

from pairsieve.schema.rows import Columns
from pairsieve.sources.extras import combine
from pairsieve.sources.packing import Packed, pack
from pairsieve.storage.folder import Folder
from tests.sources.reading import opened, pick
from tests.stages.test_rules import judged, reasons

AT_LEAST_1000 = {"metadata": {"minimums": {"x": 1000}}}


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["1,640", "12.5"], None),
        (["1,640", "1,200,000"], None),
        (["1,640.5"], None),
        (["1.640,5"], None),
        (["1\N{NO-BREAK SPACE}640"], None),
        (["1 000,000", "0,5"], None),
        (["1,640", "1 000,000"], "under_minimum"),
        (["1,640", "0,5"], "under_minimum"),
        (["1,640", "1.200.000"], "under_minimum"),
        (["0,640"], "under_minimum"),
        (["-1,640"], "under_minimum"),
        (["1.640", "5.120"], "under_minimum"),
        (["1,640", "950"], None),
        (["1,640", "950", "0,5"], "under_minimum"),
        (["1.640", "950"], "under_minimum"),
        (["1,645", "950"], "ambiguous_number"),
        (["1,640", "-1", "0"], "ambiguous_number"),
        (["1,640", "0,5", "0.5"], "ambiguous_number"),
        (["1.640", "0,5"], "ambiguous_number"),
        (["1,64,0"], "not_a_number"),
        (["1true"], "not_a_number"),
    ],
)
def test_a_mark_is_read_as_its_column_shows(texts, reason):
    assert reasons(judged({"in:x": texts}, AT_LEAST_1000))[0] == reason


def test_a_doubt_is_named_and_costs_the_row_only_where_it_matters():
    judgement = judged({"in:x": ["1,640", "3,100"]}, {"metadata": {"minimums": {"x": 2}}})
    assert reasons(judgement) == ["ambiguous_number", None]
    assert judgement.drops[0].detail(0).startswith("x is 1.64 or 1640: its column does not show whether the mark")


@pytest.mark.parametrize("rule", ["minimums", "limits"])
def test_no_chunk_drops_a_row_that_the_whole_job_keeps(rule):
    """Such a row would be kept without having been measured."""
    recipe, cells = {"metadata": {rule: {"x": 1000}}}, ["1,640", "1.645", "0,5", "0.5", "950"]
    for job in (job for size in (2, 3, 4) for job in combinations(cells, size)):
        whole = dict(zip(job, judged({"in:x": list(job)}, recipe).alive, strict=True))
        for chunk in (chunk for size in (1, 2, 3) for chunk in combinations(job, size)):
            alive = judged({"in:x": list(chunk)}, recipe, whole=False).alive
            assert not any(whole[cell] and not kept for cell, kept in zip(chunk, alive, strict=True)), (job, chunk)


@pytest.mark.parametrize(
    ("first", "last", "reason"),
    [
        ("0,5", "1,645", "under_minimum"),
        ("0,5", "1.645", None),
        ("0.5", "1,645", None),
        ("0.5", "1.645", "under_minimum"),
        ("950", "1.640", None),
        ("950", "1,645", "ambiguous_number"),
        ("950", "1.645", "ambiguous_number"),
    ],
)
@pytest.mark.parametrize("rows_before", [1, 256])
def test_a_table_with_semicolons_reads_the_same_in_one_batch_two_or_an_upload(
    tmp_path, first, last, reason, rows_before
):
    (tmp_path / "t.csv").write_text("caption;x\n" + f"a;{first}\n" * rows_before + f"b;{last}\n")
    with (tmp_path / "upload").open("wb") as file:
        pack(str(tmp_path / "t.csv"), Columns(), file)
    for source in opened(tmp_path / "t.csv"), Packed(Folder.at(tmp_path), "upload"):
        assert reasons(judged(combine(list(source.tables())), AT_LEAST_1000))[-1] == reason


def test_a_doubtful_number_passes_through_as_written(tmp_path):
    (tmp_path / "t.csv").write_text("caption;x;y\na;1,645;1,645\nb;950;0,5\n")
    assert pick(tmp_path / "t.csv", "in:x", "in:y") == [("1,645", 1.645), ("950", 0.5)]

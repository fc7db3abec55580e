import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairsieve.sources.extras import MAX_FIELDS, OVERFLOW, combine, to_array, to_columns

SCALARS = (
    st.none() | st.booleans() | st.integers(-9, 9) | st.sampled_from([0.5, 2.0, "", "a", "1", 2**53 + 1, 2**64 - 1])
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner), max_leaves=3
)


def table(**columns):
    return pa.table({name: to_array(values) for name, values in columns.items()})


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (1, None, [1, None]),
        (1, 0.5, [1.0, 0.5]),
        (2**53 + 1, 0.5, [str(2**53 + 1), "0.5"]),
        (1, "one", ["1", "one"]),
        (True, 1, ["true", "1"]),
        ([1], {"a": "é"}, ["[1]", '{"a": "é"}']),
        ({"a": 1}, {"b": 2}, [{"a": 1, "b": None}, {"a": None, "b": 2}]),
        ({}, {}, ["{}", "{}"]),
    ],
)
def test_types_are_reconciled(first, second, expected):
    assert combine([table(x=[first]), table(x=[second])])["x"].to_pylist() == expected
    assert combine([table(x=[first, second])])["x"].to_pylist() == expected


def test_a_missing_column_is_null():
    assert combine([table(a=[1]), table(b=["x"])]).to_pylist() == [{"a": 1, "b": None}, {"a": None, "b": "x"}]


def test_large_unsigned_numbers_do_not_wrap():
    unsigned = pa.table({"x": pa.array([2**64 - 1], pa.uint64())})
    assert combine([unsigned, table(x=[-1])])["x"].to_pylist() == [str(2**64 - 1), "-1"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.lists(VALUES, min_size=1, max_size=2), min_size=3, max_size=4))
def test_the_grouping_does_not_matter_and_the_result_can_be_stored(groups):
    tables = [table(x=values) for values in groups]
    whole = combine(tables)
    for cut in range(1, len(tables)):
        assert combine([combine(tables[:cut]), combine(tables[cut:])]).equals(whole)
    file = io.BytesIO()
    pq.write_table(whole, file)
    assert pq.ParquetFile(file).read().to_pylist() == whole.to_pylist()


def test_endless_field_names_share_one_column():
    columns = to_columns([{f"field{number}": number} for number in range(MAX_FIELDS + 1)], {})
    assert len(columns) == MAX_FIELDS + 1
    assert columns[OVERFLOW][-2:] == [None, f'{{"field{MAX_FIELDS}": {MAX_FIELDS}}}']
    assert to_array([{f"field{number}": 1} for number in range(MAX_FIELDS + 1)]).type == pa.string()

import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairsieve_worker.export import sample_names


def names(*keys):
    return sample_names(pa.array(keys, pa.string()), pa.array(range(len(keys)), pa.int64())).to_pylist()


def test_safe_unique_keys_stay():
    keys = ["007", "7", "IMG_2043", "my photo (2)", "写真", "café", "f" * 128]
    assert names(*keys) == keys


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("cat.v2", "cat_v2~0"),
        ("../../etc/passwd", "______etc_passwd~0"),
        ("a\\b:c\n\0", "a_b_c__~0"),
        ("", "~0"),
        ("-rf", "_rf~0"),
        ("NUL", "NUL~0"),
        ("a~1", "a_1~0"),
        ("x" * 300, "x" * 48 + "~0"),
    ],
)
def test_unsafe_keys_change(key, name):
    assert names(key) == [name]


def test_keys_that_a_file_system_would_confuse_change():
    assert names("a", "b", "A", "a") == ["a~0", "b", "A~2", "a~3"]
    assert names("é", "e\u0301", "É", "e") == ["é~0", "e\u0301~1", "É~2", "e"]


def test_table_columns_and_no_keys():
    keys, rows = pa.chunked_array([["a"], ["a", "b"]]), pa.chunked_array([[4, 8], [9]])
    assert sample_names(keys, rows).to_pylist() == ["a~4", "a~8", "b"]
    assert names() == []


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("aA._/~0ßsSéÉ") | st.text(max_size=300), max_size=12))
def test_names_are_always_unique_and_fit_a_file_name(keys):
    made = names(*keys)
    assert len({unicodedata.normalize("NFD", name).lower() for name in made}) == len(keys)
    assert all(name.isprintable() and 0 < len(name.encode()) <= 250 and not {*name} & {*"./\\"} for name in made)

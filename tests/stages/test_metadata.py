"""Rules on values, patterns and hosts."""

import pyarrow as pa
import pytest

from pairsieve.sources.extras import combine
from tests.stages.test_rules import judged, reasons


def by(columns, **rules):
    return judged(columns, {"metadata": rules})


def details(judgement):
    return [judgement.drops[drop].detail(row) for row, drop in enumerate(judgement.dropped_by) if drop >= 0]


LICENCES = {"in:Licence": ["cc0", " CC-BY ", "cc-by-nc", None, " "]}


def test_allowed_values_are_whole_in_any_case_and_a_missing_one_is_not_among_them():
    judgement = by(LICENCES, allow={"licence": ["CC0", "cc-by"]})
    assert reasons(judgement) == [None, None, "value_not_allowed", "missing_value", "missing_value"]
    assert details(judgement)[0] == "licence is 'cc-by-nc', which is not an allowed value."
    assert reasons(by(LICENCES, allow={"licence": ["cc0", ""]}))[2:] == ["value_not_allowed", None, None]


def test_a_missing_value_passes_a_refusal_and_is_counted():
    judgement = by(LICENCES, refuse={"licence": ["cc-by"]})
    assert (reasons(judgement), judgement.unscored) == ([None, "value_refused", None, None, None], {"licence": 2})
    assert reasons(by(LICENCES, refuse={"licence": [""]})) == [None] * 3 + ["missing_value"] * 2


def test_a_chunk_without_the_column_has_missing_values():
    assert reasons(by({"key": ["a"]}, allow={"licence": ["cc0"]})) == ["missing_value"]


@pytest.mark.parametrize(
    ("values", "listed"),
    [
        (pa.array([4, 40]), "4"),
        (pa.array([4.0, 4.5]), 4),
        (pa.array(["4.0", "04"]), "4"),
        (pa.array([0.7, 0.75], pa.float32()), 0.7),
        (pa.array([1e-05, 1.0]), "1e-05"),
        (pa.array([True, False]), "True"),
        (pa.array(["TRUE", "FALSE"]), True),
        (pa.array([["cat", "Logo"], ["dog"]]), "logo"),
        (pa.array([[1, 2], []]), 2),
        (pa.array(["cafe\N{COMBINING ACUTE ACCENT}", "cafe"]), "CAFÉ"),
        (pa.array(["[deleted]", "deleted"]), "[deleted]"),
    ],
)
def test_a_value_is_the_same_in_its_chunk_and_in_a_job_where_the_column_became_text(values, listed):
    chunk = pa.table({"in:x": values})
    assert reasons(by(chunk, refuse={"x": listed})) == ["value_refused", None]
    whole = combine([chunk, pa.table({"in:x": ["other"]})])
    if not pa.types.is_float32(values.type):
        assert reasons(by(whole, refuse={"x": listed})) == ["value_refused", None, None]


def test_one_item_of_a_list_is_enough():
    tags = {"in:tags": [["cat", "logo"], [], ["dog"], None]}
    assert reasons(by(tags, allow={"tags": "cat"})) == [None, "missing_value", "value_not_allowed", "missing_value"]
    assert details(by(tags, refuse={"tags": "logo"})) == ["tags is 'logo', which is a refused value."]


def test_keys_are_compared_exactly():
    assert reasons(by({"key": ["aB", "Ab"]}, refuse={"key": "aB"})) == ["value_refused", None]


def test_patterns_read_the_repaired_caption_and_not_an_input_column_of_that_name():
    columns = {"caption": ["Stock photo", "A dog" * 50], "raw_caption": ["St&#111;ck", ""], "in:caption": ["a", "b"]}
    assert reasons(by(columns, refuse_pattern={"caption": "(?i)^stock"})) == ["pattern_refused", None]
    assert reasons(by(columns, refuse_pattern={"input_caption": "b"})) == [None, "pattern_refused"]
    judgement = by(columns, allow_pattern={"caption": "photo"})
    assert reasons(judgement) == [None, "pattern_not_found"]
    assert len(details(judgement)[0]) < 150


@pytest.mark.timeout(60)
def test_a_pattern_that_would_backtrack_for_ever_ends():
    columns = {"caption": ["a" * 90_000 + "!", "aaa"]}
    assert reasons(by(columns, refuse_pattern={"caption": "^(a+)+$"})) == [None, "pattern_refused"]


@pytest.mark.parametrize(
    ("url", "is_listed"),
    [
        ("https://bad.test/a.jpg", True),
        ("http://CDN.Bad.Test.:8080/a.jpg", True),
        ("https://good.test:secret@bad.test/a.jpg", True),
        ("https://b%61d.test?a", True),
        ("https://img.BÜCHER.test/a.jpg", True),
        ("https://xn--bcher-kva.test/a.jpg", True),
        ("https://ｂａｄ。test/a.jpg", True),
        ("http://[2001:DB8:0::1]:80/a.jpg", True),
        ("https://notbad.test/a.jpg", False),
        ("https://bad.test.good.test/a.jpg", False),
        ("https://bad.test@good.test/bad.test?from=a@bad.test", False),
    ],
)
def test_a_listed_host_covers_its_subdomains_however_they_are_spelt(url, is_listed):
    hosts = ["bad.test", "bücher.test", "2001:db8::1"]
    assert reasons(by({"image": [url]}, refuse_hosts=hosts)) == ["host_refused" if is_listed else None]
    assert reasons(by({"image": [url]}, allow_hosts=hosts)) == [None if is_listed else "host_not_allowed"]


def test_the_image_of_a_shard_has_the_url_that_it_was_downloaded_from():
    columns = {
        "image": [None, "bad.test/a.jpg", "https://good.test/a.jpg"],
        "in:url": ["https://cdn.bad.test/a.jpg", None, "https://bad.test/page"],
    }
    judgement = by(columns, refuse_hosts="bad.test")
    assert reasons(judgement) == ["host_refused", None, None]
    assert details(judgement) == ["The host of image_url is cdn.bad.test, and bad.test is refused."]
    assert reasons(by(columns, allow_hosts="good.test")) == ["host_not_allowed", "missing_value", None]
    both = by(columns, refuse_hosts="bad.test", host_columns=["image_url", "url"])
    assert reasons(both) == ["host_refused", None, "host_refused"]

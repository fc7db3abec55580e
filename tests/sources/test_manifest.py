import base64
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pairsieve.errors import InvalidInput
from pairsieve.guards.limits import Limits
from pairsieve.sources import tables
from tests.sources.forms import as_csv, as_jsonl, as_parquet
from tests.sources.reading import JPEG, opened, pairs, pick, rows

A, B = "https://example.org/a.jpg", "https://example.org/w_1,h_2/b.jpg"
CLEAN = f'url,caption\n{A},"a dog,\nasleep"\n"{B}",NA\n'


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "Images\nSource,https://example.org/\n\n" + CLEAN + "\n  \n,\n",
        f'sep=;\nURL ;Caption ;\n{A};"a dog,\nasleep";\n\n{B};NA;\n',
        f'"Image URL", "Alt text"\n"{A}", "a dog,\nasleep"\n"{B}", "NA"\n',
        f'TEXT\tURL\n"a dog,\nasleep"\t{A}\nTEXT\tURL\nNA\t"{B}"\n',
    ],
)
def test_an_untidy_table_reads_like_a_clean_one(write, text):
    assert pick(write("t.csv", text), "uri", "raw_caption") == [(A, "a dog,\nasleep"), (B, "NA")]


@pytest.mark.parametrize("header", ["", "My list\n\n", "caption\turl\n"])
@pytest.mark.parametrize("end", ["\n", "\t\n"])
def test_bare_quotes_in_a_tsv_stay_text(write, header, end):
    captions = ['"Open, and never closed', "plain", 'a pipe of 12"', '"Quoted" start', "IMG_1.jpg", '"last']
    path = write("cc.tsv", header + "".join(f"{caption}\t{B}{end}" for caption in captions))
    assert pick(path, "raw_caption", "uri") == [(caption, B) for caption in captions]


@pytest.mark.parametrize(("name", "header"), [("urls.txt", ""), ("urls.txt", "url\n"), ("urls.csv", "url\n")])
def test_a_list_of_urls_keeps_its_commas(write, name, header):
    path = write(name, f"{header}{B}\n\n{A}\n")
    assert pick(path, "uri", "raw_caption") == [(B, None), (A, None)]
    assert not opened(path).has_captions


def test_a_broken_csv_row_costs_only_itself(write):
    lines = [b"key,caption", b"1,fine", b"2,one,too many", b"3,caf\xe9", b'4,"unclosed', b"5," + b"x" * 999, b"6,fine"]
    found = rows(write("t.csv", b"\n".join(lines)), limits=Limits(image_bytes=30, caption_chars=20))
    problems = [None, "wrong_field_count", "invalid_text", None, "row_too_long", None]
    assert [row["problem"] for row in found] == problems
    assert [row["problem_detail"][:6] for row in found if row["problem"]] == ["Line 3", "Line 4", "Line 6"]
    assert [row["raw_caption"] for row in found if not row["problem"]] == ["fine", '"unclosed', "fine"]


def test_csv_numbers_are_typed_only_where_nothing_is_lost(write):
    path = write("t.csv", "caption;n;share;zip;long;dotted\nx;12;0,5;007;12345678901234567890;1.640\ny;;1;8;1;2\n")
    found = pick(path, "in:n", "in:share", "in:zip", "in:long", "in:dotted")
    assert found == [(12, 0.5, "007", "12345678901234567890", "1.640"), (None, 1.0, "8", "1", "2")]


@pytest.mark.parametrize("plain_rows", [1, 300])
@pytest.mark.parametrize(
    "text", ["1.640", "1.10", "007", "1e5", "+441632960", "9" * 18, "9" * 30, "20240101.12345678901", "1."]
)
def test_csv_text_that_a_number_would_respell_stays_text(write, text, plain_rows):
    values = ["1.5"] * plain_rows + [text] * 2
    path = write("t.csv", "caption,x\n" + "".join(f"a,{value}\n" for value in values))
    assert [row["in:x"] for row in rows(path)] == values


def test_csv_scores_as_programs_print_them_are_numbers(write):
    texts = ["0", "1.0", "-1", "0.30000000000000004", "1.2345678901234568e-05", "0.00012345678901234567", "2.50E-7"]
    path = write("t.csv", "caption,x\n" + "".join(f"a,{text}\n" for text in texts))
    assert [row["in:x"] for row in rows(path)] == list(map(float, texts))


def test_json_integers_keep_every_digit(write):
    long = 10**30 + 1
    path = write("t.jsonl", as_jsonl([{"caption": "a", "id": long, "of": {"id": -long}, "n": 2**63 - 1, "x": 0.5}]))
    assert pick(path, "key", "in:of", "in:n", "in:x") == [(str(long), {"id": str(-long)}, 2**63 - 1, 0.5)]


def test_a_broken_json_line_costs_only_itself(write):
    lines = [
        b'{"caption": "cut',
        b'{"caption": "nan", "score": NaN, "key": 7}',
        b'{"caption": "\\ud83d"}',
        b"",
        b"[1]",
        b'{"caption": "caf\xe9"}',
        b'{"caption": "a\\u0000b", "score": 18446744073709551615}',
        b'{"caption": 2024, "score": ' + b"[" * 1000 + b"]" * 1000 + b"}",
        b'{"caption": "' + b"x" * 9999 + b'"}',
        b'{"caption": "last"}',
    ]
    found = rows(write("t.jsonl", b"\n".join(lines)), limits=Limits(image_bytes=3_000, caption_chars=20))
    bad = "invalid_json"
    expected = [bad, "nan", bad, bad, bad, "a\0b", "2024", "row_too_long", "last"]
    assert [row["problem"] or row["raw_caption"] for row in found] == expected
    assert (found[3]["problem_stage"], found[3]["problem_detail"][:6]) == ("read", "Line 5")
    assert (found[1]["key"], found[5]["in:score"]) == ("7", "18446744073709551615")


@pytest.mark.parametrize("encode", [as_jsonl, as_csv, as_parquet, lambda records: json.dumps(records).encode()])
def test_a_long_manifest_comes_in_bounded_tables(write, encode):
    source = opened(write("t", encode([{"url": A, "text": f"caption ]}} number {n}"} for n in range(12_000)])))
    found = list(source.tables())
    assert max(map(len, found)) <= tables.MAX_ROWS
    assert pa.concat_tables(found)["raw_caption"].to_pylist() == [f"caption ]}} number {n}" for n in range(12_000)]
    assert 10_000 < source.estimate < 14_000


def test_large_rows_make_short_tables(write, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 1_000)
    path = write("t.jsonl", as_jsonl([{"image": base64.b64encode(JPEG).decode()}] * 9))
    assert [len(table) for table in opened(path).tables()] == [3, 3, 3]


def test_a_field_may_first_appear_far_down(write):
    path = write("t.jsonl", as_jsonl([{"url": A}] * 300 + [{"url": A, "caption": "late"}]))
    assert rows(path)[-1]["raw_caption"] == "late"


def test_what_an_image_cell_may_hold(write, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a b.jpg").write_bytes(JPEG)
    good = [" sub/a b.jpg ", "sub\\a b.jpg", (tmp_path / "sub/a b.jpg").as_uri(), {"path": "sub/a b.jpg"}]
    good += [base64.urlsafe_b64encode(JPEG).decode().rstrip("="), base64.encodebytes(JPEG).decode()]
    bad = {"data:image/png;base64,%%%": "invalid_base64", 7: "invalid_image_field", "": None}
    path = write("t.jsonl", as_jsonl([{"image": cell} for cell in [*good, *bad]]))
    assert [image for _, image, _ in pairs(path)] == [JPEG] * len(good) + list(bad.values())


def test_other_columns_keep_their_types(write):
    record = {"URL": A, "TEXT": ["one", "two"], "id": 5, "punsafe": 0.25, "tags": ["a"], "size": {"w": 1}}
    for path in write("t.parquet", as_parquet([record])), write("t.jsonl", as_jsonl([record])):
        (row,) = rows(path)
        assert (row["key"], row["raw_caption"], row["uri"]) == ("5", "one", A)
        assert {name[3:]: row[name] for name in row if name.startswith("in:")} | {"URL": A} == record


def test_invalid_text_in_parquet_costs_its_row(tmp_path):
    pq.write_table(pa.table({"text": pa.array([b"ok", b"\xff", b"fine"]).view(pa.string())}), tmp_path / "t.parquet")
    assert pick(tmp_path / "t.parquet", "raw_caption", "problem") == [
        ("ok", None),
        (None, "invalid_text"),
        ("fine", None),
    ]


@pytest.mark.parametrize(
    ("content", "message", "fix"),
    [
        (f"url,text,alt\n{A},one,two\n", "more than one caption column.*'url', 'text', 'alt'", {"caption": "ALT"}),
        (
            f"photo;desc\n{A};two\n",
            "no image or caption column.*'photo', 'desc'",
            {"image": "photo", "caption": "desc"},
        ),
        (f"{A},one,two\n", "no header.*'url', 'column_2', 'column_3'", {"caption": "column_3"}),
        (f"url,url\n{A},{A}\n", "two columns named 'url'", None),
        ("url,caption\n", "holds no rows", None),
        ("", "holds no rows", None),
        (CLEAN.encode("utf-16"), "not UTF-8", None),
        (b"\x28\xb5\x2f\xfd...", "Zstandard", None),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(write, content, message, fix):
    path = write("t.csv", content)
    with pytest.raises(InvalidInput, match=message):
        opened(path)
    if fix:
        assert pick(path, "uri", "raw_caption", **fix) == [(A, "two")]

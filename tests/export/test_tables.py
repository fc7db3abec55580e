import csv
import io
import json

import pyarrow as pa

from pairsieve.recipe.output import ExportOptions
from pairsieve_worker.export import write_csv, write_verdicts

EVERY_FORM = ExportOptions(verdicts=["jsonl", "csv"])


def read_csv(out, name):
    return list(csv.reader(io.StringIO(out.read(name).decode(), newline="")))


def test_only_parquet_by_default(out):
    write_verdicts(out, [pa.table({"row": [0]})], ExportOptions())
    assert out.walk() == ["verdicts.parquet"]


def test_every_form_holds_every_row_once(out):
    table = pa.table({"row": range(20_001)})
    write_verdicts(out, [table], EVERY_FORM)
    with out.parquet("verdicts.parquet") as parquet:
        assert parquet.num_row_groups == 2
    assert out.read_table("verdicts.parquet") == table
    assert [json.loads(line) for line in out.read("verdicts.jsonl").splitlines()] == table.to_pylist()
    assert read_csv(out, "verdicts.csv") == [["row"], *([str(row)] for row in range(20_001))]


def test_no_rows_leave_a_header(out):
    write_verdicts(out, [pa.schema({"row": pa.int64(), "key": pa.string()}).empty_table()], EVERY_FORM)
    assert read_csv(out, "verdicts.csv") == [["row", "key"]]
    assert out.read("verdicts.jsonl") == b""


def test_formulas_stay_text(out):
    formulas, others = ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\tx"], ["a=b", 'say "hi",\n=twice', "007", "猫"]
    texts = pa.array(formulas + others)
    write_csv(out, "t.csv", pa.table({"=name": texts, "category": texts.dictionary_encode(), "n": [-1] * len(texts)}))
    safe = [f"'{formula}" for formula in formulas] + others
    assert read_csv(out, "t.csv") == [["'=name", "category", "n"], *([text, text, "-1"] for text in safe)]


def test_columns_of_any_type(out, awkward_columns):
    table = pa.table({name: column for name, (column, _) in awkward_columns.items()})
    write_verdicts(out, [table], EVERY_FORM)
    assert json.loads(out.read("verdicts.jsonl")) == {name: value for name, (_, value) in awkward_columns.items()}
    cells = dict(zip(*read_csv(out, "verdicts.csv"), strict=True))
    assert (cells["bytes"], cells["price"], cells["vector"], cells["nothing"]) == ("/wA=", "-1.10", "[1.0,2.0]", "")

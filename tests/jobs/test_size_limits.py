"""Which jobs are refused for their rows when they are submitted."""

import json

import pyarrow as pa
import pytest

import pairsieve
from pairsieve.errors import InvalidInput, TooLarge
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.submit import Intake
from pairsieve.schema.requests import JobOptions
from pairsieve.settings import Settings
from pairsieve.storage.folder import Folder
from tests.harness import NO_MODELS, flags, run
from tests.sources.forms import as_jsonl, as_parquet, write_folder
from tests.sources.reading import JPEG

ROWS = [{"key": f"k{row}", "image": f"{row}.jpg", "caption": f"A soft pattern, number {row}"} for row in range(30)]
TEXT_ONLY = {"load": {"enabled": False}}
SPLITS = TEXT_ONLY | {"export": {"splits": {"test": 0.5}}}


@pytest.fixture
def submit(tmp_path):
    def submit(files, recipe=SPLITS, decisions=None, **options):
        settings = Settings(data_dir=str(tmp_path / "data"), limits=Limits(undivided_rows=20))
        source, ledger = write_folder(tmp_path / "in", files.items()), Ledger(Folder.at(tmp_path / "out"))
        wanted = JobOptions(recipe=recipe, **options)
        return Intake(settings, trusted=True).job(ledger, "0" * 16, source, wanted, decisions=decisions)

    return submit


@pytest.mark.parametrize(
    ("options", "count"), [({}, 30), ({"limit": 21}, 21), ({"sample": 25}, 25), ({"limit": 99}, 30)]
)
def test_footers_that_pass_the_limit_are_refused(submit, options, count):
    with pytest.raises(TooLarge, match=rf"has {count} rows, and one with export\.splits may have 20,.*UNDIVIDED_ROWS"):
        submit({"rows.parquet": as_parquet(ROWS)}, **options)


@pytest.mark.parametrize("options", [{"limit": 20}, {"sample": 20}, {"recipe": TEXT_ONLY}])
def test_a_job_that_takes_fewer_rows_or_can_be_divided_is_accepted(submit, options):
    assert submit({"rows.parquet": as_parquet(ROWS)}, **options).limits.undivided_rows == 20


def test_an_estimate_refuses_nothing(submit):
    assert submit({"rows.jsonl": as_jsonl(ROWS)}, limit=25).limit == 25


def test_a_damaged_footer_is_left_for_the_job_to_report(submit):
    assert submit({"a.parquet": as_parquet(ROWS[:15]), "b.parquet": as_parquet(ROWS)[:-20]}).limit is None


def test_a_folder_has_at_least_a_row_for_each_image(submit):
    files = {f"{row}.{suffix}": data for row in range(21) for suffix, data in {"jpg": JPEG, "txt": b"A pier"}.items()}
    with pytest.raises(TooLarge, match=r"at least 21 rows, and one with dedup\.method=hash"):
        submit(files, NO_MODELS | {"dedup": {"method": "hash"}})


def test_given_decisions_are_matched_to_all_keys_at_once(submit):
    with pytest.raises(TooLarge, match="one with decisions may have 20"):
        submit({"rows.parquet": as_parquet(ROWS)}, TEXT_ONLY, [{"key": "k1", "action": "drop"}])


def test_job_rows_cannot_be_raised_past_31_bits():
    with pytest.raises(InvalidInput, match="2147483647"):
        Settings.load(limits={"job_rows": 2**31})


def test_the_command_refuses_and_goes_on_once_the_limit_is_raised(tmp_path):
    write_folder(tmp_path, [("rows.parquet", as_parquet(ROWS)), ("rows.jsonl", as_jsonl(ROWS))])

    def curate(name, out, code, most):
        command = ["curate", tmp_path / name, "--out", tmp_path / out, *flags(SPLITS)]
        return run(*command, code=code, data_dir=tmp_path / "data", limits__undivided_rows=most).stderr

    assert "PAIRSIEVE_LIMITS__UNDIVIDED_ROWS" in curate("rows.parquet", "known", 1, 20)
    assert not (tmp_path / "known").exists()
    assert "PAIRSIEVE_LIMITS__UNDIVIDED_ROWS" in curate("rows.jsonl", "counted", 1, 20)
    curate("rows.jsonl", "counted", 0, 30)


def test_the_library_refuses_but_opens_a_run_that_was_finished_before_there_were_limits(tmp_path, monkeypatch):
    source = write_folder(tmp_path / "in", [("rows.parquet", as_parquet(ROWS))])
    monkeypatch.setenv("PAIRSIEVE_DATA_DIR", str(tmp_path / "data"))
    finished = pairsieve.curate(source, tmp_path / "out", recipe=SPLITS, progress=False)
    spec = json.loads((file := tmp_path / "out/ledger/job.json").read_text())
    del spec["limits"]["job_rows"], spec["limits"]["undivided_rows"]
    file.write_text(json.dumps(spec))

    monkeypatch.setenv("PAIRSIEVE_LIMITS__UNDIVIDED_ROWS", "20")
    assert pairsieve.curate(source, tmp_path / "out", recipe=SPLITS, progress=False).report.input == 30
    with pytest.raises(TooLarge, match="has 30 rows"):
        pairsieve.curate(pa.Table.from_pylist(ROWS), tmp_path / "table", recipe=SPLITS, progress=False)
    with pytest.raises(TooLarge, match=r"one with export\.splits and join may have 20"):
        finished.revise(tmp_path / "joined", join=[{"key": "k1", "score": 1}], progress=False)

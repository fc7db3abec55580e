"""The example package, installed beside pairsieve."""

import os
import re
import subprocess
import sys
from io import BytesIO

import pytest
from PIL import Image

from pairsieve.errors import InvalidInput
from tests.harness import EXAMPLES, NO_MODELS, ROOT, Server, flags, pairs, picture, run, verdicts_in, write_manifest

RECIPE = NO_MODELS | {"colourful": {"side": 32}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLES / "plugin"], check=True)
    return folder


@pytest.fixture(autouse=True)
def installed(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(site), os.getenv("PYTHONPATH")])))


def grey(seed):
    file = BytesIO()
    Image.open(BytesIO(picture(seed))).convert("L").save(file, "JPEG")
    return file.getvalue()


def test_the_command_the_service_and_the_library_give_the_same_verdicts(tmp_path):
    rows = pairs(4)
    rows[2]["image"] = grey(2)
    manifest = write_manifest(tmp_path / "source", rows)
    run("curate", manifest, "--out", tmp_path / "command", *flags(RECIPE))
    verdicts = verdicts_in(tmp_path / "command")
    assert [verdict["stage"] for verdict in verdicts] == [None, None, "colourful", None]

    code = f"import pairsieve; pairsieve.curate({str(manifest)!r}, 'library', {RECIPE!r})"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert verdicts_in(tmp_path / "library") == verdicts

    with Server(tmp_path / "service", "--allow-path", tmp_path) as server:
        job = server.curate(manifest, RECIPE)
        assert server.verdicts(job) == verdicts
        assert [one.key for one in server.client.verdicts(job, stage="colourful")] == ["k2"]
        for row, verdict in zip(rows, verdicts, strict=True):
            score = server.client.score(row["image"], row["caption"], job=job)
            assert (score.stage, score.colourful_score) == (verdict["stage"], verdict["colourful_score"])
        assert server.curate(manifest, NO_MODELS).kept == 4
        assert server.http.get(f"/jobs/{job.id}?stage=colourful").is_success

        schemas = server.http.get("/openapi.json").json()["components"]["schemas"]
        assert set(schemas["ColourfulFilterOptions"]["properties"]) == {"enabled", "min", "max", "keep_top", "side"}
        with pytest.raises(InvalidInput, match="Did you mean 'side'"):
            server.client.submit(rows, {"colourful": {"sides": 3}})
        with pytest.raises(InvalidInput, match="Did you mean 'colourful'"):
            server.client.submit(rows, {"colorful": {}})


def test_its_options_are_listed():
    assert "colourful.side" in run("options", "colourful").stdout


def test_the_guides_command_runs(tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (command,) = re.findall(r"^pairsieve (curate .*)", (ROOT / "docs/guides/filter.md").read_text(), re.MULTILINE)
    run(*command.split(), cwd=tmp_path)
    assert "colourful" in {verdict["stage"] for verdict in verdicts_in(tmp_path / "out/colourful")}


def test_its_run_is_revised_and_opens_where_it_is_not_installed(tmp_path, monkeypatch, site):
    run("curate", write_manifest(tmp_path, pairs(4)), "--out", tmp_path / "first", *flags(RECIPE))
    run("revise", tmp_path / "first", "--out", tmp_path / "top", "--set", "colourful.keep_top=0.5")
    assert sum(verdict["kept"] for verdict in verdicts_in(tmp_path / "top")) == 2

    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].removeprefix(str(site)))
    assert "colourful" in run("revise", tmp_path / "first", "--out", tmp_path / "no", code=1).stderr
    run("revise", tmp_path / "first", "--out", tmp_path / "off", "--set", "colourful.enabled=false")

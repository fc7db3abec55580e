"""pairsieve as a user gets it: outside the checkout, with only the dependencies that it declares."""

import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.deploy.environments import install
from tests.deploy.programs import need, output_of
from tests.harness import EXAMPLES, NO_MODELS, OFF, ROOT, environment, flags, pairs, verdicts_in, write_manifest

PACKAGES = ("pairsieve", "pairsieve_app", "pairsieve_worker")


@pytest.fixture
def folder(tmp_path):
    """A user's folder, with files of their own that are named like our top folders."""
    (tmp_path / "project").mkdir()
    for name in ("app.py", "worker.py"):
        (tmp_path / "project" / name).write_text(f"raise SystemExit('{name} of the user was imported')")
    return tmp_path / "project"


def curate(scripts, folder, *arguments):
    code = f"import {', '.join(PACKAGES)}; print({', '.join(f'{name}.__file__' for name in PACKAGES)}, sep='\\n')"
    env = environment(data_dir=folder / "data") | {"PYTHONPATH": str(folder)}
    files = output_of(scripts / "python", "-P", "-c", code, cwd=folder, env=env).splitlines()
    assert [Path(file).resolve().is_relative_to(scripts.parent) for file in files] == [True] * 3, files
    output_of(scripts / "pairsieve", "curate", *arguments, "--out", "out", cwd=folder, env=env)
    assert "<html" in (folder / "out/report.html").read_text()
    return verdicts_in(folder / "out")


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(dist):
    folders = [ROOT / "pairsieve", ROOT / "app/pairsieve_app", ROOT / "worker/pairsieve_worker"]
    files = {path.relative_to(folder.parent) for folder in folders for path in folder.rglob("*") if path.is_file()}
    expected = {str(path) for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_sdist_holds_no_examples_or_stray_files(dist):
    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        names = {name.split("/")[1] for name in sdist.getnames()}
    assert names - {".gitignore", "CHANGELOG.md"} == {
        "pairsieve",
        "app",
        "worker",
        "LICENSE",
        "PKG-INFO",
        "README.md",
        "pyproject.toml",
    }


def test_curate_from_the_wheel_with_real_models(worker_install, folder):
    verdicts = curate(worker_install, folder, EXAMPLES / "manifest.jsonl", "--limit", 6, *flags({"recaption": OFF}))
    kept = [verdict for verdict in verdicts if verdict["kept"]]
    assert len(verdicts) == 6
    assert kept
    assert all(verdict["clip_score"] > 0 and verdict["aesthetic_score"] > 0 for verdict in kept)


def test_curate_from_a_git_url(dist, tmp_path, folder):
    output_of("tar", "-xf", *dist.glob("*.tar.gz"), cwd=tmp_path)
    (repository,) = tmp_path.glob("pairsieve-*")
    git = [*need("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        output_of(*git, *arguments, cwd=repository)
    scripts = install(tmp_path / "venv", f"git+{repository.as_uri()}", ["worker"], also=["hatchling"])
    verdicts = curate(scripts, folder, write_manifest(tmp_path / "scrape", pairs(3) + pairs(1)), *flags(NO_MODELS))
    assert [verdict["stage"] for verdict in verdicts].count(None) == 3
    assert len(verdicts) == 4


def test_the_base_install_imports_without_torch_or_pillow(base_install, tmp_path):
    code = """
import importlib, importlib.util, pkgutil, pairsieve_app, pairsieve
for package in (pairsieve_app, pairsieve):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if module.name != "pairsieve.sources.hub":  # of the extra [hf]
            importlib.import_module(module.name)
print([name for name in ("fastapi", "torch", "PIL") if importlib.util.find_spec(name)])
"""
    assert output_of(base_install / "python", "-c", code, cwd=tmp_path).strip() == "['fastapi']"


def test_the_base_install_says_what_curate_needs(base_install, tmp_path):
    command = [base_install / "pairsieve", "curate", EXAMPLES / "manifest.jsonl", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(data_dir=tmp_path / "data"))
    assert done.returncode == 1
    assert "[worker]" in done.stderr
    assert "Traceback" not in done.stderr

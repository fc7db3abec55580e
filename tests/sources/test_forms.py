import os
import shutil
from pathlib import Path

import pytest

from pairsieve.errors import InvalidInput, TooLarge
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.sources.tables import SCHEMA
from tests.sources.forms import write_forms, write_tar
from tests.sources.reading import PAIRS, opened, pairs, rows


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    return write_forms(PAIRS, tmp_path_factory.mktemp("forms"))


def test_every_form_gives_the_same_rows(forms):
    assert {name: pairs(source) for name, source in forms.items()} == dict.fromkeys(forms, PAIRS)


def test_every_form_reads_the_same_under_an_allowed_root(forms):
    access = Access(paths=[str(Path(forms["tar"]).parent)])
    assert {name: pairs(source, access=access) for name, source in forms.items()} == dict.fromkeys(forms, PAIRS)


def test_every_form_describes_itself(forms):
    for name, form in forms.items():
        source = opened(form)
        assert (source.has_images, source.has_captions, source.extra_columns) == (True, True, []), name
        assert len(PAIRS) / 2 <= source.estimate <= 2 * len(PAIRS), name
        assert all(table.schema == SCHEMA for table in source.tables()), name


@pytest.mark.parametrize("form", ["tar", "tar.gz", "zip", "bytes.parquet", "base64.jsonl"])
@pytest.mark.parametrize("name", ["upload", "wrong.csv", "wrong.zip"])
def test_the_first_bytes_decide_the_format(forms, form, name, tmp_path):
    assert pairs(shutil.copy(forms[form], tmp_path / name)) == PAIRS


@pytest.mark.parametrize("form", ["tar", "tar.gz", "zip", "paths.parquet", "pairs.csv.gz", "pairs.json"])
@pytest.mark.parametrize("share", [0.02, 0.3, 0.6])
def test_a_truncated_file_is_refused_by_name(forms, form, share, tmp_path):
    data = Path(forms[form]).read_bytes()
    cut = tmp_path / Path(forms[form]).name
    cut.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(InvalidInput, match=f"{cut.name} is truncated"):
        rows(cut)


@pytest.mark.parametrize("form", ["tar.gz", "zip", "pairs.jsonl.gz", "bytes.parquet"])
def test_unpacked_size_is_limited(forms, form):
    with pytest.raises(TooLarge, match="unpacks to more than 200 bytes"):
        rows(forms[form], limits=Limits(unpacked_bytes=200))


@pytest.mark.parametrize("form", ["tar.gz", "zip", "bytes.parquet", "base64.jsonl"])
def test_an_oversized_image_costs_its_row(forms, form):
    found = pairs(forms[form], limits=Limits(image_bytes=1_000))
    assert found == [PAIRS[0], ("008", "file_too_large", "NA"), *PAIRS[2:]]


@pytest.mark.parametrize("source", ["absent.csv", "*.absent", "shards/{00000..00002}.tar", "{0..99999999999}.tar"])
def test_a_missing_source_is_refused(forms, source):
    with pytest.raises(InvalidInput, match=r"No file found|more than 200,000 files") as refusal:
        opened(Path(forms["tar"]).parent / source)
    assert refusal.value.field == "source"


@pytest.mark.parametrize("role", ["image", "caption", "key"])
def test_an_unknown_column_is_refused_in_every_form(forms, role):
    for form in forms.values():
        with pytest.raises(InvalidInput, match=r"'nope'.*Columns seen") as refusal:
            opened(form, **{role: "nope"})
        assert refusal.value.field == f"columns.{role}"


def test_an_empty_shard_among_others_is_harmless(forms, tmp_path):
    write_tar(tmp_path / "0.tar", [])
    with pytest.raises(InvalidInput, match="holds no images"):
        opened(tmp_path)
    shutil.copy(forms["tar"], tmp_path / "1.tar")
    assert pairs(tmp_path) == PAIRS


def test_the_fingerprint_follows_the_files(forms, tmp_path):
    folder = shutil.copytree(forms["folder"], tmp_path / "photos [2024] {a,b}")
    seen = [opened(folder).fingerprint()]
    assert opened(folder).fingerprint() == seen[0]
    for change in (lambda path: os.utime(path, (1, 1)), lambda path: path.rename(folder / "new.txt")):
        change(folder / "007.txt")
        seen.append(opened(folder).fingerprint())
    assert len(set(seen)) == 3

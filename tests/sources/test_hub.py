"""hf://, against a hub on loopback."""

from pathlib import Path
from types import SimpleNamespace

import fsspec
import pytest

from pairsieve.errors import InvalidInput, Unavailable
from pairsieve.guards.access import Access
from pairsieve.sources.fetch import read_images
from pairsieve.sources.stores import file_system
from tests.sources.forms import write_forms, write_tar
from tests.sources.hub import Hub
from tests.sources.reading import PAIRS, opened, pairs, pick, rows, rows_by_address

REPOSITORY = "hf://datasets/team/photos"


@pytest.fixture
def hub(monkeypatch):
    with Hub() as hub:
        monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": hub.url, "token": False})
        assert file_system(REPOSITORY).endpoint == file_system(REPOSITORY, for_listing=True).endpoint == hub.url
        yield hub


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    forms = write_forms(PAIRS, tmp_path_factory.mktemp("forms"))
    return {name: Path(forms[name]).read_bytes() for name in ("tar", "tar.gz", "zip", "hugging-face.parquet")}


def answers(*refs, max_bytes=1_000):
    found = read_images([(f"{REPOSITORY}/{name}", *place) for name, *place in refs], max_bytes)
    return [getattr(answer, "reason", answer) for answer in found]


def test_a_dataset_on_the_hub(hub, forms):
    hub.files["pairs.tar"] = forms["tar"]
    for source in ("", "/*.tar", "/pairs.tar"):
        assert pairs(REPOSITORY + source, access=Access(paths=["hf://datasets/team"])) == PAIRS
    hub.files |= forms
    assert {name: pairs(f"{REPOSITORY}/{name}") for name in forms} == dict.fromkeys(forms, PAIRS)


def test_files_on_the_hub_are_read_by_their_addresses(hub, forms):
    hub.files |= forms
    source = f"{REPOSITORY}/{{{','.join(forms)}}}"
    assert rows_by_address(source) == rows(source)


def test_neighbours_in_a_shard_are_one_request_for_their_own_bytes(hub, tmp_path):
    images = [bytes([number]) * 100_000 for number in range(100)]
    members = [
        (f"{n}.{kind}", data) for n, image in enumerate(images) for kind, data in [("jpg", image), ("txt", b"a")]
    ]
    hub.files["0.tar"] = Path(write_tar(tmp_path / "0.tar", members)).read_bytes()
    refs = pick(REPOSITORY, "uri", "offset", "length")[10:60]
    hub.served.clear()
    assert list(read_images(refs, 1 << 20)) == images[10:60]
    assert [(kind, size < 5_200_000) for kind, size in hub.served if kind != "repository"] == [("resolve", True)]


def test_each_reference_gets_its_bytes_or_its_reason(hub):
    hub.files |= {"file": b"0123456789", "small": b"abc", "empty": b""}
    expected = [
        (("file", 0, 2), b"01"),
        (("file", 2, 6), "file_too_large"),
        (("file", 3, 2), b"34"),
        (("file", 6, 0), b""),
        (("file", 8, 5), "unreadable"),
        (("file", 1, 2), b"12"),
        (("small", 7, 2), "unreadable"),
        (("gone", 0, 2), "not_found"),
        (("gone", 2, 2), "not_found"),
        (("gone", None, None), "not_found"),
        (("file", None, None), "file_too_large"),
        (("small", None, None), b"abc"),
        (("empty", None, None), b""),
    ]
    assert answers(*(ref for ref, _ in expected), max_bytes=5) == [answer for _, answer in expected]


def test_no_listing_goes_stale(hub):
    seen = []
    for change in {"a.jpg": b"one"}, {"a.jpg": b"two"}, {"a.jpg": b"longer", "b.jpg": b"new"}:
        hub.files |= change
        assert [image for _, image, _ in pairs(REPOSITORY)] == list(hub.files.values())
        seen += [opened(REPOSITORY).fingerprint(), file_system(REPOSITORY).info(f"{REPOSITORY}/a.jpg")["blob_id"]]
    assert len(set(seen)) == 6


def test_a_pattern_lists_its_folder_once(hub):
    hub.files |= {f"{number}.csv": b"caption\none\n" for number in range(40)}
    assert len(opened(REPOSITORY + "/{0..39}.csv").files()) == 40
    assert [kind for kind, _ in hub.served if kind != "resolve"] == ["repository", "tree"]


@pytest.mark.parametrize("guard", ["private", "gated"])
def test_a_guarded_repository_names_the_token(hub, guard, monkeypatch):
    hub.guard, hub.files = guard, {"README.md": b"About these photos", "a.jpg": b"one"}
    for source in "", "/*.jpg", "/a.jpg":
        with pytest.raises(InvalidInput, match="HF_TOKEN"):
            opened(REPOSITORY + source)
    with pytest.raises(InvalidInput, match="HF_TOKEN"):
        answers(("a.jpg", 0, 2))
    (whole,) = read_images([(f"{REPOSITORY}/a.jpg", None, None)], 9)
    assert (whole.reason, "HF_TOKEN" in whole.detail) == ("unreadable", True)
    hub.guard = None
    assert answers(("a.jpg", 0, 2)) == [b"on"]
    hub.guard = guard
    monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": hub.url})
    monkeypatch.setenv("HF_TOKEN", "granted")
    assert pairs(REPOSITORY) == [("a", b"one", None)]


@pytest.mark.parametrize("silent", ["repository", "tree", "resolve"])
def test_a_hub_that_never_answers_is_given_up(hub, forms, silent, monkeypatch):
    for limit in "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT":
        monkeypatch.setattr(f"huggingface_hub.constants.{limit}", 0.2)
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=lambda _: None))
    hub.silent, hub.files = silent, {"pairs.parquet": forms["hugging-face.parquet"]}
    with pytest.raises(Unavailable, match=r"the hub does not answer \(ReadTimeout\)"):
        opened(REPOSITORY)

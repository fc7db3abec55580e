"""HTTP and S3, each against a server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import fsspec
import pytest

from pairsieve.errors import Forbidden, InvalidInput, Unavailable
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.source import UPLOAD, open_job_source
from pairsieve.schema.rows import Columns
from pairsieve.sources.fetch import read_images
from pairsieve.sources.stores import file_system
from pairsieve.storage.folder import Folder
from tests.sources.forms import as_jsonl, write_forms
from tests.sources.reading import PAIRS, opened, pairs, pick, rows, rows_by_address

SELF_CONTAINED = ["tar", "tar.gz", "scattered tar", "tar braces", "zip", "stored zip", "bytes.parquet", "base64.jsonl"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("remote")


@pytest.fixture(scope="module")
def forms(folder):
    return {name: source.removeprefix(f"{folder}/") for name, source in write_forms(PAIRS, folder).items()}


@pytest.fixture(scope="module")
def server(folder, forms):
    class Handler(BaseHTTPRequestHandler):
        """/MODE/PATH serves a file."""

        def do_GET(self):
            _, mode, name = unquote(urlsplit(self.path).path).split("/", 2)
            path = folder / name
            if not path.is_file():
                return self.answer(404, b"")
            data = path.read_bytes()
            if mode == "ranges" and "Range" in self.headers:
                start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                return self.answer(206, data[start : end + 1])
            return self.answer(200, data, len(data) // 2 if mode == "cut" else None)

        do_HEAD = do_GET

        def answer(self, status, body, cut=None):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body[:cut])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.mark.parametrize("mode", ["ranges", "whole"])
def test_forms_over_http(server, forms, mode):
    found = {name: pairs(f"{server}/{mode}/{forms[name]}?token=1") for name in SELF_CONTAINED}
    assert found == dict.fromkeys(SELF_CONTAINED, PAIRS)


def test_paths_in_a_manifest_on_the_web_are_urls(server):
    assert pick(f"{server}/whole/pairs.csv.gz?token=1", "uri")[3] == (f"{server}/whole/images/caf%C3%A9.jpg",)


def test_a_server_obeys_the_address_rule_for_sources(server):
    with pytest.raises(Forbidden, match="--allow-host"):
        opened(f"{server}/whole/pairs.tar", Access(paths=[]))
    assert pairs(f"{server}/whole/pairs.tar", access=Access(paths=[], hosts=["127.0.0.1"])) == PAIRS


def test_http_errors_name_the_cause_and_no_secret(server):
    with pytest.raises(InvalidInput, match=r"gone\.csv cannot be read: the server answered 404") as refusal:
        opened(f"{server.replace('//', '//me:secret@')}/whole/gone.csv?token=secret")
    assert "secret" not in str(refusal.value)
    with pytest.raises(Unavailable, match="broke off"):
        rows(f"{server}/cut/base64.jsonl")


@pytest.fixture(scope="module")
def bucket(folder, forms):
    from moto.server import ThreadedMotoServer

    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    endpoint = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "test", "secret": "test"})
        store = file_system("s3://")
        assert store.endpoint_url == endpoint
        store.mkdir("scrape")
        files = filter(Path.is_file, folder.rglob("*"))
        store.pipe({f"scrape/raw/{path.relative_to(folder)}": path.read_bytes() for path in files})
        yield "s3://scrape/raw"
    moto.stop()


def test_forms_on_s3(bucket, forms):
    names = [*SELF_CONTAINED, "pairs.csv.gz", "tar glob", "img2dataset", "folder", "folder with metadata.csv"]
    found = {name: pairs(f"{bucket}/{forms[name]}", access=Access(paths=[bucket])) for name in names}
    assert found == dict.fromkeys(names, PAIRS)
    with pytest.raises(InvalidInput, match="No file found"):
        opened(f"{bucket}/gone.tar")


def test_remote_files_are_read_by_their_addresses(server, bucket, forms):
    for source in (f"{server}/ranges/{forms['tar braces']}?token=1", f"{bucket}/{forms['img2dataset']}"):
        assert rows_by_address(source) == rows(source)


def test_an_object_that_changes_changes_the_fingerprint(bucket):
    seen = set()
    for content in (b"caption\none\n", b"caption\ntwo\n"):
        file_system(bucket).pipe("scrape/changing.csv", content)
        seen.add(opened("s3://scrape/changing.csv").fingerprint())
    assert len(seen) == 2


def test_images_from_a_store_and_a_disk_keep_their_order(bucket, folder):
    names = [f"{bucket}/images/007.jpg", f"{bucket}/gone", f"{folder}/images/a.b.jpg", f"{bucket}/images/008.jpg"]
    found = read_images([(name, None, None) for name in names], max_bytes=1_000)
    assert [getattr(one, "reason", one) for one in found] == [PAIRS[0][1], "not_found", PAIRS[2][1], "file_too_large"]


def test_a_remote_manifest_reads_no_local_file(server, bucket, folder):
    photo = folder / "images/007.jpg"
    listed = as_jsonl([{"file_name": cell, "text": "mine"} for cell in (photo.as_uri(), str(photo), "other.jpg")])
    (folder / "prying.jsonl").write_bytes(listed)
    file_system(bucket).pipe({"scrape/prying/metadata.jsonl": listed, "scrape/prying/other.jpg": b"other"})
    assert pick(f"{server}/whole/prying.jsonl", "uri")[:2] == [(None,), (f"{server}{photo}",)]
    for source in "s3://scrape/prying", "s3://scrape/prying/metadata.jsonl":
        assert pick(source, "uri", "problem") == [(None, "path_not_allowed")] * 2 + [
            ("s3://scrape/prying/other.jpg", None)
        ]


def test_an_upload_that_is_kept_in_a_bucket_may_name_allowed_files(bucket, folder):
    photo, ledger = str(folder / "images/007.jpg"), Ledger(Folder("s3://scrape/jobs/1"))
    file_system(bucket).pipe(ledger.files.locate(f"{UPLOAD}/pairs.jsonl"), as_jsonl([{"image": photo}]))
    rules = {"access": Access(paths=[str(folder)]), "columns": Columns(), "limits": Limits()}
    source = open_job_source(SimpleNamespace(uploaded=True, source="pairs.jsonl", **rules), ledger)
    assert next(source.tables())["uri"].to_pylist() == [photo]


def test_neighbours_in_a_shard_are_one_request(bucket, monkeypatch):
    refs, store, asked = pick(f"{bucket}/pairs.tar", "uri", "offset", "length"), file_system(bucket), []
    read = store.cat_file
    monkeypatch.setattr(store, "cat_file", lambda uri, **place: asked.append(place) or read(uri, **place))
    assert list(read_images(refs, 1 << 20)) == [image for _, image, _ in PAIRS]
    assert len(asked) == 1

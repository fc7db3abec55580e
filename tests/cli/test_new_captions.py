"""What reaches KEY.txt from a model that says all the wrong things."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest
from PIL import Image

from pairsieve.recipe import resolve
from pairsieve.storage.folder import Folder
from pairsieve_worker.engine.stage import fingerprint_of
from tests.harness import NO_MODELS, flags, picture, run, verdicts_in, write_manifest

RECIPE = NO_MODELS | {
    "recaption": {"endpoint": "local", "mode": "all"},
    "export": {"text": "synthetic", "format": "folder"},
}
# The original caption, the model's answer, and the text to train on.
CASES = [
    ("", "<think>A cat?</think>Alt text: A green creature named Zorbo. It has a sword.", "A green creature."),
    ("Dusk in Lisbon", "A street in Lisbon with three trams.", "A street in Lisbon with trams."),
    ("My sketch", "A Pikachu sits on the grass.", "My sketch"),
    ("", "A Pikachu sits on the grass.", None),
    ("", "I'm sorry, I can't describe this image.", None),
]
FIRST_WIDTH = 240  # the endpoint tells the pictures apart by their widths


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        jpeg = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
        self.server.asked += 1
        self.send_response(200)
        self.end_headers()
        answer = CASES[Image.open(io.BytesIO(jpeg)).width - FIRST_WIDTH][1]
        self.wfile.write(json.dumps({"choices": [{"message": {"content": answer}}]}).encode())


@pytest.fixture(scope="module")
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.setting = 0, json.dumps({"local": {"url": f"http://127.0.0.1:{server.server_port}/v1"}})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def out(endpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("captions")
    rows = [{"image": picture(n, (FIRST_WIDTH + n, 220)), "caption": case[0]} for n, case in enumerate(CASES)]
    run("curate", write_manifest(folder, rows), "--out", folder / "out", *flags(RECIPE), endpoints=endpoint.setting)
    return folder / "out"


def test_only_what_holds_is_trained_on_and_a_refusal_fails_no_job(out):
    verdicts = verdicts_in(out)
    assert [verdict["text"] for verdict in verdicts] == [text for _, _, text in CASES]
    assert sorted(file.read_text() for file in out.glob("images/**/*.txt")) == sorted(c[2] for c in CASES if c[2])
    assert "the name 'Pikachu'" in verdicts[3]["detail"]
    assert "a refusal" in verdicts[4]["detail"]


def test_turning_the_checks_off_asks_the_model_nothing(out, endpoint, tmp_path):
    asked = endpoint.asked
    run("revise", out, "--out", tmp_path / "new", "--set", "recaption.verify=false", endpoints=endpoint.setting)
    assert verdicts_in(tmp_path / "new")[0]["text"] == "A green creature named Zorbo. It has a sword."
    assert endpoint.asked == asked


def test_captions_that_were_stored_unchecked_are_not_reused(out, endpoint, tmp_path):
    """Such a part has no answers, and its fingerprint is that of the model's options alone."""
    run("revise", out, "--out", tmp_path / "old", endpoints=endpoint.setting)
    ledger = Folder(str(tmp_path / "old/ledger"))
    ledger.remove("captions")
    asked = resolve(RECIPE).recaption.model_dump(include={"model", "endpoint", "prompt", "answer_start", "max_tokens"})
    unchecked = pa.table({"row": range(len(CASES)), "synthetic_caption": ["A creature named Zorbo."] * len(CASES)})
    ledger.write_table("captions/old.parquet", unchecked, {"fingerprints": {"recaption": fingerprint_of(asked)}})
    run("revise", tmp_path / "old", "--out", tmp_path / "new", endpoints=endpoint.setting)
    assert [verdict["text"] for verdict in verdicts_in(tmp_path / "new")] == [text for _, _, text in CASES]

import base64
import io
import json
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch
from PIL import Image

from pairsieve.errors import Unavailable
from pairsieve.recipe.recaption import RecaptionOptions
from worker.models import endpoint
from worker.models.endpoint import Endpoint
from worker.pictures import Pictures

KEY = "sk-secret"
OPTIONS = RecaptionOptions(model="some/vlm", prompt="Describe it.", max_tokens=30)


def completion(content, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}, {}


def describe(width):
    return completion(f"The image shows a strip {width} wide")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        jpeg = body["messages"][0]["content"][0]["image_url"]["url"].removeprefix("data:image/jpeg;base64,")
        status, answer, headers = self.server.answer(Image.open(io.BytesIO(base64.b64decode(jpeg))).width)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer, server.url = [], describe, f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    asked = []
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(sleep=asked.append, time=time.time))
    return asked


def caption(url, *widths):
    pictures = Pictures([torch.zeros(3, 8, width, dtype=torch.uint8) for width in widths])
    return Endpoint(url, KEY).caption(pictures, OPTIONS)


def test_pictures_are_sent_at_once_and_answered_in_order(server):
    all_arrived = threading.Barrier(3, timeout=30)
    server.answer = lambda width: (all_arrived.wait(), describe(width))[1]
    assert caption(server.url, 10, 20, 30) == ["A strip 10 wide.", "A strip 20 wide.", "A strip 30 wide."]


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_request_is_a_greedy_chat_completion(server, ending):
    caption(server.url + ending, 10)
    [(path, authorization, body)] = server.requests
    assert (path, authorization) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (body["model"], body["max_tokens"], body["temperature"]) == ("some/vlm", 30, 0)
    assert body["messages"][0]["content"][1] == {"type": "text", "text": "Describe it."}


def test_an_answer_cut_by_the_limit_is_trimmed(server):
    server.answer = lambda _: completion("A dog runs fast. It has a", "length")
    assert caption(server.url, 10) == ["A dog runs fast."]


@pytest.mark.parametrize("as_date", [False, True])
def test_a_busy_endpoint_is_asked_again_when_it_says(server, pauses, as_date):
    later = formatdate(time.time() + 100, usegmt=True) if as_date else "100"
    answers = iter([(503, {}, {}), (429, {}, {"Retry-After": later}), describe(10)])
    server.answer = lambda _: next(answers)
    assert caption(server.url, 10) == ["A strip 10 wide."]
    assert pauses[0] <= 0.5
    assert 60 < pauses[1] <= 100


@pytest.mark.parametrize(
    "refusal",
    [
        (400, {}, {}),
        (403, {}, {}),
        completion(None, "content_filter"),
        completion("I'm sorry, I can't help with that."),
        completion("<think>It is a strip. It", "length"),
    ],
)
def test_a_refused_picture_costs_only_its_own_caption(server, refusal):
    server.answer = lambda width: refusal if width == 20 else describe(width)
    assert caption(server.url, 10, 20) == ["A strip 10 wide.", ""]
    assert caption(server.url, 20) == [""]


@pytest.mark.parametrize(
    ("status", "cause"),
    [(400, "HTTP 400"), (401, "HTTP 401"), (404, "some/vlm"), (500, "HTTP 500"), (200, "not a chat completion")],
)
def test_an_endpoint_that_captions_nothing_fails_and_keeps_its_secrets(server, status, cause):
    server.answer = lambda _: (status, {"error": {"message": f"Something is wrong with {KEY}"}}, {})
    with pytest.raises(Unavailable, match=cause) as raised:
        caption(f"{server.url}?key={KEY}", 10, 20)
    assert KEY not in str(raised.value)


def test_an_endpoint_that_stays_down_is_given_up_after_growing_pauses(pauses):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="7 times in a row, last with ConnectError"):
            caption(f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1", 10)
    assert len(pauses) == 6
    assert pauses == sorted(pauses)

import base64
import io
import json
import re
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch
from PIL import Image

from pairsieve.errors import InvalidInput, Unavailable
from pairsieve.recipe.recaption import RecaptionOptions
from pairsieve.settings import EndpointSettings, Settings
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models import endpoint
from pairsieve_worker.models.endpoint import Endpoint
from tests.harness import NO_MODELS, ROOT, flags, picture, run, verdicts_in, write_manifest

KEY = "sk-proj-s3cr3t/k3y+0f-the-0perat0r"
DOCS = ROOT / "docs/recaption.md"
OPTIONS = RecaptionOptions(model="some/vlm", prompt="Describe it.", max_tokens=30)


def completion(content, finish_reason="stop", usage=None, **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": usage}, {}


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
        self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())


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


def caption(url, *widths, api_key=KEY, **settings):
    pictures = ImageTensors([torch.zeros(3, 8, width, dtype=torch.uint8) for width in widths])
    return Endpoint(EndpointSettings(url=url, api_key=api_key, **settings)).caption(pictures, OPTIONS)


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
    assert "Something is wrong with [hidden]" in str(raised.value)
    assert KEY not in str(raised.value)


def test_an_endpoint_that_stays_down_is_given_up_after_growing_pauses(pauses):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="7 times in a row, last with ConnectError"):
            caption(f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1", 10)
    assert len(pauses) == 6
    assert pauses == sorted(pauses)


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ({"object": "error", "message": "No such model."}, "No such model."),
        ([{"error": {"message": "No such model."}}], "No such model."),
        ({"detail": [{"msg": "Field required", "input": "A" * 9000}]}, "Field required"),
        (b"no\x1b[2J healthy\nupstream", "no [2J healthy upstream"),
        (
            {"error": f"Incorrect key: {KEY[:8]}*****{KEY[-4:]}. Or sk-...{KEY[-4:]}"},
            "Incorrect key: [hidden] Or [hidden]",
        ),
        ({"error": "No route to 127.0.0.1:80 for /v1?sig=a%2Fb"}, "No route to [hidden] for [hidden]"),
        ({"error": "Not me:pw or Basic bWU6cHc="}, "Not [hidden] or Basic [hidden]"),
        ({"error": "Bad " + "A" * 9000}, "Bad " + "A" * 80),
        ({"error": "word " * 9000}, "word " * 100),
    ],
    ids=range(9),
)
def test_the_servers_own_words_are_shown_as_one_short_line_without_secrets(server, body, shown):
    server.answer = lambda _: (400, body, {})
    with pytest.raises(Unavailable, match=re.escape(f'HTTP 400 Bad Request: "{shown}".')):
        caption(server.url.replace("//", "//me:pw@") + "?sig=a%2Fb", 10)


def test_a_key_of_one_letter_hides_no_other_words(server):
    server.answer = lambda _: (400, {"error": "Neither max_tokens nor x"}, {})
    with pytest.raises(Unavailable, match=r"Neither max_tokens nor \[hidden\]"):
        caption(server.url, 10, api_key="x")


def test_why_a_picture_was_refused_is_logged(server, caplog):
    server.answer = lambda width: (400, {"error": f"Too wide for {KEY}"}, {}) if width == 20 else describe(width)
    caption(server.url, 10, 20)
    assert 'refused 1 of 2 pictures: HTTP 400 Bad Request: "Too wide for [hidden]"' in caplog.text


THOUGHT = "It is a strip. The strip is black. So"


@pytest.mark.parametrize(
    "answer",
    [
        completion(f"<think>{THOUGHT}</think>\n\nA black strip."),
        completion(f"{THOUGHT}</think>A black strip. It has", "length"),
        completion("A black strip. It has", "length", reasoning=THOUGHT),
        completion([{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": "A black strip."}]),
    ],
)
def test_only_what_follows_the_thinking_is_a_caption(server, answer):
    server.answer = lambda _: answer
    assert caption(server.url, 10) == ["A black strip."]


@pytest.mark.parametrize(
    "answer",
    [
        completion(f"<think>{THOUGHT}", "length"),
        completion(f"<think>{THOUGHT}</think>A", "length"),
        completion(None, "length", reasoning_content=THOUGHT),
        completion("A", "length", reasoning=THOUGHT),
        completion("A", "length", usage={"completion_tokens_details": {"reasoning_tokens": 29}}),
        completion("", "length"),
    ],
)
def test_an_answer_that_spent_its_tokens_thinking_is_an_error(server, answer):
    server.answer = lambda width: answer if width == 20 else describe(width)
    with pytest.raises(Unavailable, match=r"spent all its tokens thinking.*extra_body"):
        caption(server.url, 20)
    assert caption(server.url, 10, 20)[1] == ""


def test_an_endpoint_that_refuses_most_pictures_fails_with_its_own_words(server):
    server.answer = lambda width: describe(width) if width == 224 else (400, {"error": "The prompt is too long."}, {})
    with pytest.raises(Unavailable, match=r"refused 4 of 4 pictures.*The prompt is too long"):
        caption(server.url, 10, 20, 30, 40)


def test_a_model_that_does_not_think_is_asked_about_it_once(server):
    server.answer = lambda width: completion("Grey.") if width == 224 else completion("A dog runs fast. It", "length")
    assert caption(server.url, 10, 20, 30) == ["A dog runs fast."] * 3
    assert len(server.requests) == 4


def openai(request):
    if "max_tokens" in request or request.get("temperature", 1) != 1:
        return 400, {"error": {"message": "Unsupported parameter: 'max_tokens'."}}, {}
    return completion("A black strip.") if request["max_completion_tokens"] > 500 else completion("", "length")


def always_thinking(request):
    """On vLLM with no reasoning parser, and with a chat template that ends in <think>."""
    return (
        completion(f"{THOUGHT}</think>A black strip.") if request["max_tokens"] > 500 else completion(THOUGHT, "length")
    )


def thinking_unless_told(request):
    is_told = request.get("chat_template_kwargs") == {"enable_thinking": False}
    return completion("A black strip.") if is_told else completion(None, "length", reasoning=THOUGHT)


@pytest.mark.parametrize(
    ("name", "model", "error"),
    [
        ("openai", openai, "Unsupported parameter: 'max_tokens'"),
        ("vllm", thinking_unless_told, "spent all its tokens thinking"),
        ("vllm-thinking", always_thinking, "spent all its tokens thinking"),
    ],
)
def test_each_example_in_the_docs_makes_its_kind_of_model_work(server, monkeypatch, name, model, error):
    server.answer = lambda _: model(server.requests[-1][2])
    with pytest.raises(Unavailable, match=error):
        caption(server.url, 10)
    monkeypatch.setenv("PAIRSIEVE_ENDPOINTS", re.search("```json(.*?)```", DOCS.read_text(), re.S)[1])
    assert caption(server.url, 10, extra_body=Settings.load().endpoints[name].extra_body) == ["A black strip."]


@pytest.mark.parametrize(
    ("more", "field"),
    [
        ({"extra_body": {"messages": None}}, "EXTRA_BODY"),
        ({"extra_body": {"model": "another"}}, "EXTRA_BODY"),
        ({"extra_body": {"stream": True}}, "EXTRA_BODY"),
        ({"extra_body": ["max_tokens"]}, "EXTRA_BODY"),
        ({"max_tokens": None}, "MAX_TOKENS"),
    ],
)
def test_a_setting_that_would_not_work_is_refused_by_name(server, monkeypatch, more, field):
    monkeypatch.setenv("PAIRSIEVE_ENDPOINTS", json.dumps({"vllm": {"url": server.url, **more}}))
    with pytest.raises(InvalidInput) as raised:
        Settings.load()
    assert raised.value.field == f"PAIRSIEVE_ENDPOINTS__VLLM__{field}"


def test_curate_shows_the_servers_error_and_resumes_with_other_fields(server, tmp_path):
    server.answer = lambda _: openai(server.requests[-1][2])
    manifest = write_manifest(tmp_path, [{"image": picture(1), "caption": ""}])
    recipe = NO_MODELS | {"recaption": {"endpoint": "openai", "verify": False}}

    def curate(code, **extra_body):
        endpoints = json.dumps({"openai": {"url": server.url, "api_key": KEY, "extra_body": extra_body}})
        return run("curate", manifest, "--out", tmp_path / "out", *flags(recipe), code=code, endpoints=endpoints)

    assert "Unsupported parameter: 'max_tokens'" in curate(1).stderr
    curate(0, max_tokens=None, temperature=None, max_completion_tokens=2000)
    assert [verdict["synthetic_caption"] for verdict in verdicts_in(tmp_path / "out")] == ["A black strip."]

"""Redis or the store accepts connections and never answers. /healthz still does, so the API is not restarted."""

import asyncio
import socket
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import httpx
import psutil
import pytest

from pairsieve.errors import Unavailable
from pairsieve.jobs.redis.presence import Presence, WorkerInfo
from pairsieve.jobs.submit import Intake
from pairsieve.schema.requests import ScoreOptions
from pairsieve.settings import Settings
from pairsieve_app.api.authentication import COOKIE
from pairsieve_app.api.scoring import Scoring
from tests.harness import NO_MODELS, PAIRSIEVE, Process, Server, environment, free_port, redis_server, wait_for
from tests.operations.s3_servers import s3_server

KEY = {"X-API-Key": "key"}
FILE = {"file": ("rows.jsonl", b'{"caption": "A dog"}')}
REQUESTS = [
    ("POST", "/v1/jobs", {"files": FILE, "headers": KEY}),
    ("POST", "/v1/jobs", {"files": {"recipe": (None, "{}")}, "headers": KEY}),
    ("POST", "/v1/jobs", {"json": {"pairs": [{"caption": "A dog"}]}, "headers": KEY}),
    ("POST", "/v1/score", {"json": {"image": "AAAA", "caption": "A dog", "job": "1"}, "headers": KEY}),
    ("GET", "/jobs/1", {"headers": KEY}),
]
SESSION_REQUESTS = [
    ("POST", "/sign-in", {"data": {"key": "key"}}),
    ("POST", "/sign-out", {"headers": {"Cookie": f"{COOKIE}=1"}}),
    ("GET", "/", {"headers": {"Cookie": f"{COOKIE}=1"}}),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The API's settings, and the two processes behind it. It waits on Redis for longer than any test does."""
    folder = tmp_path_factory.mktemp("stalls")
    with redis_server(folder) as (url, redis), s3_server("moto", folder) as (_, store):
        settings = {"redis_url": f"{url}?socket_timeout=600", "data_dir": "s3://pairs/data", "api_key": "key"}
        yield settings, {"redis": redis, "store": store}


@contextmanager
def stalled(process):
    psutil.Process(process.popen.pid).suspend()
    try:
        yield
    finally:
        psutil.Process(process.popen.pid).resume()


def send(api, method, path, options):
    """Returns the connection without waiting for the answer."""
    request = httpx.Request(method, api.url + path, **options)
    head = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in request.headers.items()), "", ""]
    connection = socket.create_connection(("127.0.0.1", api.port))
    connection.sendall("\r\n".join(head).encode() + request.read())
    return connection


@pytest.mark.parametrize(("part", "requests"), [("redis", REQUESTS + SESSION_REQUESTS), ("store", REQUESTS)])
def test_healthz_answers_while_requests_wait(site, tmp_path, part, requests):
    settings, processes = site
    with Server(tmp_path, **settings) as api, stalled(processes[part]), ExitStack() as connections:
        # More than the API has threads.
        waiting = [connections.enter_context(send(api, *request)) for request in requests * 10]
        for _ in range(50):
            assert api.http.get("/healthz", timeout=30).is_success
        for connection in waiting:
            with pytest.raises(BlockingIOError):
                connection.recv(1, socket.MSG_DONTWAIT)


@pytest.mark.parametrize("part", ["redis", "store"])
def test_an_api_that_starts_in_a_stall_is_alive_and_later_ready(site, tmp_path, part):
    (settings, processes), port = site, free_port()

    def status(path):
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}{path}", timeout=30).status_code

    with ExitStack() as running:
        with stalled(processes[part]):
            command = [PAIRSIEVE, "serve", "--port", port]
            running.enter_context(Process(command, tmp_path / "log", environment(**settings)))
            assert (wait_for(lambda: status("/healthz"), 60), status("/readyz")) == (200, 503)
        wait_for(lambda: status("/readyz") == 200)


def test_a_score_that_waits_looks_for_workers_off_the_event_loop(site, tmp_path):
    scoring = Scoring(Intake(Settings(data_dir=str(tmp_path))), site[0]["redis_url"])
    with patch.object(Presence, "require", return_value=[WorkerInfo(name="one", threads=1)]):
        call = scoring.prepare(b"", ScoreOptions(caption="A dog", recipe=NO_MODELS))

    def look(_):
        with pytest.raises(RuntimeError, match="no running event loop"):
            asyncio.get_running_loop()
        raise Unavailable("Looked.")

    with patch.object(Presence, "require", look), pytest.raises(Unavailable, match="Looked"):
        asyncio.run(scoring.score(call, b""))

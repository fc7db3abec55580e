import socket
import threading
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from pairsieve.errors import BadRow
from pairsieve.guards.urls import as_written
from pairsieve.jobs.redis.board import Board
from pairsieve.jobs.redis.keys import job_key
from pairsieve.recipe.image import LoadOptions
from pairsieve_worker.images.download.downloader import RETRYABLE, Downloader
from pairsieve_worker.images.download.opt_outs import ROBOTS_BYTES, check_robots, pack_robots
from pairsieve_worker.images.download.robots import Robots
from pairsieve_worker.steps.measure.robots import SharedRobots
from tests.harness import NO_MODELS, Server, picture, redis_server, wait_for, write_manifest
from tests.image_server import ImageServer, LoopbackResolver

FILE = b"a picture"
RULES = b"User-agent: *\nDisallow: /files/private"
FILES = {"a": FILE, "private": FILE, "robots.txt": RULES}
ONCE = LoadOptions(retries=0)


@pytest.fixture
def server():
    with ImageServer(FILES) as server:
        yield server


@pytest.fixture
def new_downloader(monkeypatch):
    monkeypatch.setattr("pairsieve_worker.images.download.retry_waits.FIRST_BACK_OFF", 0.01)
    with ExitStack() as stack:
        yield lambda allowed="127.0.0.1": stack.enter_context(
            closing(Downloader([allowed], 1000, resolver=LoopbackResolver()))
        )


@pytest.fixture
def downloader(new_downloader):
    return new_downloader()


def outcome(future):
    return error.reason if (error := future.exception(30)) else future.result()


def allows(file, path):
    try:
        check_robots(pack_robots(file), as_written(f"http://a.test{path}"))
    except BadRow:
        return False
    return True


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /a/b", "/a/b.jpg", "/a/c.jpg"),
        ("User-agent: *\nDisallow: /*.gif$\nDisallow: /*?size=", "/a.gif?x", "/b.jpg?size=1"),
        ("User-agent: *\nDisallow: /é\nDisallow: /~me", "/É", "/%7Eme/a.jpg"),
        ("User-agent: *\nDisallow: /é", "/e", "/é.jpg"),
        ("User-agent: *\nDisallow: /a\n\nUser-agent: PairSieve/0.1\nDisallow: /b", "/a", "/b"),
        ("User-agent: *\nDisallow: /a\n\nUser-agent: pair\nUser-agent: pairsieve-x\nDisallow: /b", "/b", "/a"),
        ("User-agent: pairsieve\nUser-agent: other\nDisallow: /a\nUser-agent: other\nDisallow: /b", "/b", "/a"),
        ("User-agent: other\nDisallow: /b\nUser-agent: *\nSitemap: /s\nUser-agent: x\nDisallow: /a", "/b", "/a"),
        ("User-agent: *\nDisallow: /a\nUser-agent: *\nCrawl-delay: 9\n\nUser-agent: x\nDisallow: /", "/b", "/a"),
        ("# hello\n  USER AGENT : * # all\n\tdissalow: /a # no", "/b", "/a"),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_rules(text, allowed, refused, encoding, newline):
    file = text.replace("\n", newline).encode(encoding)
    assert (allows(file, allowed), allows(file, refused)) == (True, False)


@pytest.mark.parametrize("file", [b"<html>\n<p>Disallow: /\ndisplay: none\n", bytes(range(256)), b"Sitemap: /s"])
def test_a_file_without_rules_allows_all_and_takes_no_room(file):
    assert allows(file, "/a")
    assert pack_robots(file) == pack_robots(b"")


def test_a_large_file_is_read_up_to_its_last_whole_line_within_the_limit(downloader, server):
    start, end = b"User-agent: *\n#", b"\nDisallow: /files/private\nDisallow: /"
    server.files["robots.txt"] = start.ljust(ROBOTS_BYTES - len(end)) + end + b"other\nDisallow: /files/a"
    assert [outcome(downloader.fetch(server.url(f"files/{name}"), ONCE)) for name in ("a", "private")] == [
        FILE,
        "opted_out",
    ]


@pytest.mark.parametrize("robots", ["files/robots.txt", "gzip/robots.txt", "redirect?to=/files/robots.txt"])
def test_a_disallowed_url_is_never_asked_for(downloader, server, robots):
    server.robots = robots
    futures = [downloader.fetch(server.url(f"files/{name}?{n}"), ONCE) for n in range(20) for name in ("a", "private")]
    assert list(map(outcome, futures)) == [FILE, "opted_out"] * 20
    assert "robots.txt" in futures[1].exception().detail
    assert len(server.robots_requests) == 1
    assert not [target for target in server.hits if "private" in target]


def test_a_redirect_obeys_the_rules_of_the_site_that_it_leads_to(downloader, server):
    with ImageServer() as other:
        urls = [other.url(f"redirect?to={server.url(f'files/{name}')}") for name in ("a", "private")]
        assert [outcome(downloader.fetch(url, ONCE)) for url in urls] == [FILE, "opted_out"]
    assert list(server.hits) == ["files/a"]


@pytest.mark.parametrize(
    "robots", ["status/404", "status/401", "status/403", "status/304", "loop", "redirect?to=ftp://a.test/", "endless"]
)
def test_a_site_that_has_no_rules_to_give_allows_all(downloader, server, robots):
    server.robots = robots
    assert outcome(downloader.fetch(server.url("files/private"), ONCE)) == FILE


@pytest.mark.parametrize(
    ("robots", "reason", "tries"),
    [
        ("status/503", "http_503", 2),
        ("status/429", "http_429", 2),
        ("held/robots.txt", "timeout", 2),
        ("cut/robots.txt", "connection_lost", 2),
        ("garbage", "bad_response", 1),
        ("redirect?to=http://gone.invalid/robots.txt", "dns_error", 1),
    ],
)
def test_rules_that_cannot_be_had_fail_all_urls_at_the_cost_of_one(downloader, server, robots, reason, tries):
    server.robots, options = robots, LoadOptions(retries=1, timeout=1 if reason == "timeout" else 60)
    all_asked = threading.Event()
    downloader._loop.call_soon_threadsafe(all_asked.wait)  # outside a job, only those who ask together share a failure
    futures = [downloader.fetch(server.url(f"files/a?{n}"), options) for n in range(20)]
    all_asked.set()
    assert set(map(outcome, futures)) == {reason} <= RETRYABLE
    assert (len(server.robots_requests), server.requests) == (tries, [])


def test_a_failure_is_not_remembered_outside_a_job(downloader, server):
    server.robots = "flaky/robots.txt"
    assert [outcome(downloader.fetch(server.url("files/a"), ONCE)) for _ in range(2)] == ["http_503", FILE]


def test_robots_txt_obeys_the_address_rule(new_downloader, server):
    with ImageServer(FILES) as private:
        server.robots = f"redirect?to={private.url('files/robots.txt')}"
        future = new_downloader(f"127.0.0.1:{server.port}").fetch(server.url("files/a"), ONCE)
        assert (outcome(future), private.requests) == ("address_refused", [])


@pytest.fixture(scope="module")
def standing_board(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as (url, _):
        yield Board(url)


@pytest.fixture
def board(standing_board):
    standing_board.redis.flushall()
    return standing_board


@pytest.fixture
def chunk(board, new_downloader):
    """Starts a chunk on a worker of its own, and returns its way to fetch a URL."""

    def chunk(name, job="job", age=timedelta()):
        board.redis.hset(job_key(job, "fetched"), "url", "claim")
        board.renew(job, name)
        spec = SimpleNamespace(id=job, created_at=datetime.now(UTC) - age)
        task = SimpleNamespace(name=name, spec=spec, store=SimpleNamespace(board=board))
        downloader, robots = new_downloader(), Robots(SharedRobots(task).once)
        return lambda url: downloader.fetch(url, ONCE, robots)

    return chunk


@pytest.mark.parametrize(
    ("robots", "result"), [("slow/robots.txt?seconds=0.2", "opted_out"), ("status/500", "http_500")]
)
def test_a_jobs_workers_ask_each_site_once_a_day(chunk, server, robots, result):
    server.robots = robots
    chunks = [chunk(f"measure:{number}") for number in range(3)]
    futures = [fetch(server.url("files/private", f"{site}.test")) for site in range(5) for fetch in chunks]
    assert (set(map(outcome, futures)), len(server.robots_requests)) == ({result}, 5)
    url = server.url("files/private", "0.test")
    for later, asked in [({}, 5), ({"job": "other"}, 6), ({"age": timedelta(hours=25)}, 7)]:
        assert (outcome(chunk("measure:9", **later)(url)), len(server.robots_requests)) == (result, asked)


def test_a_dead_chunks_site_is_taken_over(chunk, board, server):
    server.robots = "held/robots.txt"
    dying = chunk("measure:0")(server.url("files/a"))
    wait_for(lambda: server.robots_requests)
    waiting = chunk("measure:1")(server.url("files/a"))
    dying.cancel()
    board.release("job", "measure:0")
    wait_for(lambda: len(server.robots_requests) == 2)
    server.release()
    assert outcome(waiting) == FILE


def test_a_job_that_has_ended_gets_no_key_back(chunk, board, server):
    server.robots = "held/robots.txt"
    future = chunk("measure:0")(server.url("files/a"))
    wait_for(lambda: server.robots_requests)
    board.clear(board.redis, "job")
    server.release()
    assert outcome(future) == FILE
    assert not board.redis.exists(job_key("job", "fetched"))


def test_a_job_and_a_score_obey_robots_txt(server, tmp_path):
    server.files |= {"a": picture(1), "private": picture(2)}
    caption, allowed = "A soft pattern of colours", ["--allow-host", "127.0.0.1", "--allow-path", tmp_path]
    with socket.socket() as closed, Server(tmp_path / "service", *allowed, chunk_size=2) as service:
        closed.bind(("127.0.0.1", 0))
        urls = [server.url(f"files/{name}?{n}") for n in range(4) for name in ("a", "private")]
        urls.append(f"http://127.0.0.1:{closed.getsockname()[1]}/a.jpg")
        manifest = write_manifest(tmp_path, [{"url": url, "caption": caption} for url in urls])
        job = service.curate(manifest, NO_MODELS | {"dedup": {"enabled": False}, "load": {"retries": 0}})
        assert [verdict["reason"] for verdict in service.verdicts(job)] == [None, "opted_out"] * 4 + [
            "connection_failed"
        ]
        assert len(server.robots_requests) == 1
        assert service.client.score(urls[1], caption, NO_MODELS).reason == "opted_out"

import errno
import socket
import time
import traceback
from concurrent.futures import wait
from email.utils import formatdate
from importlib.metadata import version
from urllib.parse import quote

import pytest

from pairsieve.errors import BadRow, Unavailable
from pairsieve.guards import addresses
from pairsieve.recipe.image import LoadOptions
from pairsieve_worker.images.download import downloader as download
from pairsieve_worker.images.download import transfers
from pairsieve_worker.images.download.downloader import RETRYABLE, TRANSIENT, Downloader
from pairsieve_worker.images.download.opt_outs import opt_out
from tests.image_server import ImageServer, LoopbackResolver, self_signed

FILE = bytes(range(256)) * 40
MAX_BYTES = 3_000_000
ONCE = LoadOptions(retries=0)


@pytest.fixture
def server():
    with ImageServer({"a": FILE, "full": bytes(MAX_BYTES), "over": bytes(MAX_BYTES + 1)}) as server:
        yield server


@pytest.fixture
def resolver():
    return LoopbackResolver()


@pytest.fixture
def downloader(monkeypatch, resolver):
    monkeypatch.setattr("pairsieve_worker.images.download.retry_waits.FIRST_BACK_OFF", 0.01)
    monkeypatch.setattr(transfers, "CONNECTIONS", 6)
    monkeypatch.setattr(transfers, "CONNECTIONS_PER_HOST", 4)
    monkeypatch.setattr(download, "LARGE_DOWNLOADS", 1)
    downloader = Downloader(["127.0.0.1"], MAX_BYTES, resolver=resolver)
    yield downloader
    downloader.close()


def failure(future):
    error = future.exception(30)
    assert isinstance(error, BadRow)
    return error


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("target", ["files/a", "redirect?to=/files/a", "gzip/a", "files/a?header=tdm-reservation:0"])
def test_a_file_arrives(downloader, server, target):
    assert downloader.fetch(server.url(target), ONCE).result(30) == FILE


@pytest.mark.parametrize(
    ("target", "reason", "requests"),
    [
        ("status/404", "http_404", 1),
        ("status/403", "http_403", 1),
        ("status/429", "http_429", 3),
        ("status/503", "http_503", 3),
        ("status/503?header=Retry-After:3600", "http_503", 1),
        ("status/503?header=Retry-After:soon", "http_503", 3),
        ("loop", "too_many_redirects", 11),
        ("redirect?to=file:///nothing", "bad_url", 1),
        ("files/over", "file_too_large", 1),
        ("gzip/over", "file_too_large", 1),
        ("endless", "file_too_large", 1),
        ("cut/a", "connection_lost", 3),
        ("garbage", "bad_response", 1),
        ("files/a?header=X-Robots-Tag:nofollow&header=X-Robots-Tag:noai", "opted_out", 1),
        ("files/a?header=X-Robots-Tag:none", "opted_out", 1),
        ("files/a?header=TDM-Reservation:1", "opted_out", 1),
    ],
)
def test_each_failure_has_its_reason_and_keeps_credentials_secret(downloader, server, target, reason, requests):
    url = server.url(target + "&?"["?" not in target] + "token=hunter2", "user:hunter2@127.0.0.1")
    error = failure(downloader.fetch(url, LoadOptions(retries=2)))
    assert (error.reason, len(server.requests)) == (reason, requests)
    assert "hunter2" not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize("url", ["", "cat.jpg", "http://", "ws://a.invalid/", "http://[bad", "http://a.invalid:99999/"])
def test_a_bad_url(downloader, url):
    assert failure(downloader.fetch(url, ONCE)).reason == "bad_url"


def test_an_unknown_host(downloader):
    assert failure(downloader.fetch("http://nowhere.invalid/a.jpg", ONCE)).reason == "dns_error"


def test_a_closed_port(downloader):
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_but_not_listening.getsockname()[1]}/"
        assert failure(downloader.fetch(url, ONCE)).reason == "connection_failed"


def test_tls_is_verified(downloader, server, tmp_path):
    with ImageServer({"a": FILE}, self_signed(tmp_path, "a.test")[0]) as untrusted:
        error = failure(downloader.fetch(untrusted.url("files/a", "a.test"), ONCE))
    assert error.reason == "tls_error"
    assert "certificate of a.test" in error.detail
    assert failure(downloader.fetch(server.url().replace("http", "https"), ONCE)).reason == "tls_error"


def test_loopback_is_refused_unless_allowed(server):
    downloader = Downloader([], MAX_BYTES)
    error = failure(downloader.fetch(server.url("files/a"), ONCE))
    downloader.close()
    assert error.reason == "address_refused"
    assert error.reason in RETRYABLE - TRANSIENT
    assert not server.requests + server.robots_requests


def test_no_file_descriptors_is_not_the_rows_fault(downloader, server, monkeypatch):
    def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(addresses.AddressRule, "permits", fail)
    assert isinstance(downloader.fetch(server.url("files/a"), ONCE).exception(30), Unavailable)


@pytest.mark.parametrize("routes", [[], [socket.AF_INET]])
def test_an_unreachable_network_is_this_machines_fault_only_if_it_has_no_route(downloader, server, monkeypatch, routes):
    def connect(sock, _):
        if sock.type != socket.SOCK_DGRAM or sock.family not in routes:
            raise OSError(errno.ENETUNREACH, "Network is unreachable")

    monkeypatch.setattr(socket.socket, "connect", connect)
    error = downloader.fetch(server.url("files/a"), ONCE).exception(30)
    assert error.reason == "connection_failed" if routes else isinstance(error, Unavailable)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("a%7Eb%2Cc.jpg?sig=%7E%3A%2f+&b=~,:", None),
        ("w_10,h_10/a%2Fb//(1)[2]|.jpg?crop={1}|[2]&q=a?b", None),
        ("my cat/é 100%.jpg?name=a b&ü=50%#top", "my%20cat/%C3%A9%20100%25.jpg?name=a%20b&%C3%BC=50%25"),
        ("a/../%7Eb/./c.jpg", "%7Eb/c.jpg"),
    ],
)
@pytest.mark.parametrize("redirect", ["", "absolute", "relative"])
def test_a_url_is_sent_as_written(downloader, server, written, sent, redirect):
    url = server.url(f"files/%2C/{written}")
    if redirect:
        url = server.url(f"redirect/%2C/?to={quote(url if redirect == 'absolute' else written)}")
    downloader.fetch(url, ONCE).exception(30)
    assert server.requests[bool(redirect)].target.partition("/")[2] == f"%2C/{sent or written}"


def test_credentials_follow_a_redirect_only_within_their_site(downloader, server):
    for host in ("a.test", "b.test"):
        url = server.url(f"redirect?to={server.url('files/a', host)}", "me:p%40ss@a.test")
        downloader.fetch(url, ONCE).result(30)
    assert [seen.headers.get("Authorization") for seen in server.requests] == ["Basic bWU6cEBzcw=="] * 3 + [None]


@pytest.mark.parametrize(("contact", "ending"), [(None, ""), ("me@example.org", " (+me@example.org)")])
def test_the_user_agent(server, contact, ending):
    downloader = Downloader(["127.0.0.1"], MAX_BYTES, contact)
    downloader.fetch(server.url("files/a"), ONCE).result(30)
    downloader.close()
    agents = [seen.headers["User-Agent"] for seen in server.robots_requests + server.requests]
    assert agents == [f"pairsieve/{version('pairsieve')}{ending}"] * 2


@pytest.mark.parametrize("target", ["held/a", "trickle"])
def test_the_deadline_covers_the_whole_download(downloader, server, target):
    options = LoadOptions(timeout=0.3, retries=1, honour_opt_outs=False)
    assert failure(downloader.fetch(server.url(target), options)).reason == "timeout"
    until(lambda: server.hits[target] == 2)


def test_the_deadline_covers_all_redirects(downloader, server):
    url = server.url("redirect?seconds=0.4&to=" + quote("/slow/a?seconds=0.4"))
    assert failure(downloader.fetch(url, LoadOptions(timeout=0.7, retries=0))).reason == "timeout"


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(downloader, server, form):
    when = "1" if form == "seconds" else formatdate(time.time() + 2, usegmt=True)
    start = time.monotonic()
    assert downloader.fetch(server.url(f"flaky/a?header=Retry-After:{when}"), LoadOptions()).result(30) == FILE
    assert server.requests[1].time - start >= 0.99


def test_429_rests_the_whole_host(downloader, server):
    downloader.fetch(server.url("flaky/a?status=429&header=Retry-After:1"), LoadOptions())
    until(lambda: any(host.resting_until for host in list(downloader._transfers._hosts.values())))
    downloader.fetch(server.url("files/a"), ONCE).result(30)
    assert server.requests[1].time - server.requests[0].time >= 0.99


@pytest.mark.parametrize(
    ("header", "directive"),
    [
        ("NoAI", "noai"),
        ("nofollow, noimageai", "noimageai"),
        ("pairsieve: noindex", "noindex"),
        ("max-image-preview: large, noimageindex", "noimageindex"),
        ("unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, noai", "noai"),
        ("googlebot: nofollow, noindex", None),
        ("googlebot: nofollow, pairsieve: noai", "noai"),
        ("index, follow", None),
        ("None", "none"),
        ("nofollow, NoML", "noml"),
        ("googlebot: none", None),
        ("max-image-preview: none", None),
        ("pairsieve: max-image-preview: none", None),
        ("max-image-preview:large noai", "noai"),
        ("unavailable_after: 2030-09-21T15:00:00, noai", "noai"),
    ],
)
def test_opt_out_headers(header, directive):
    assert opt_out(header) == directive


def test_opt_outs_can_be_ignored(downloader, server):
    url = server.url("files/a?header=X-Robots-Tag:noai&header=tdm-reservation:1")
    server.files["robots.txt"] = b"User-agent: *\nDisallow: /"
    assert downloader.fetch(url, LoadOptions(honour_opt_outs=False)).result(30) == FILE
    assert not server.robots_requests


def test_cookies_are_not_kept_and_dns_is(downloader, server, resolver):
    for _ in range(2):
        url = server.url("files/a?header=Set-Cookie:id=1&header=Connection:close", "a.test")
        downloader.fetch(url, ONCE).result(30)
    assert "Cookie" not in server.requests[1].headers
    assert resolver.asked == ["a.test"]


def test_a_slow_host_holds_up_no_other(downloader, server):
    slow = [downloader.fetch(server.url(f"held/a?{n}", "slow.test"), ONCE) for n in range(50)]
    until(lambda: server.active == 4)
    quick = [downloader.fetch(server.url(f"files/a?{n}", "quick.test"), ONCE) for n in range(50)]
    assert {future.result(30) for future in quick} == {FILE}
    assert server.active == 4
    server.release()
    assert {future.result(30) for future in slow} == {FILE}


def test_connections_are_limited_and_waiting_is_not_counted_against_the_deadline(downloader, server):
    holders = [downloader.fetch(server.url("held/a", f"{n}.test"), ONCE) for n in range(6)]
    until(lambda: server.active == 6)
    waiting = downloader.fetch(server.url("files/a"), LoadOptions(timeout=1, retries=0))
    assert not wait([waiting], timeout=1.2).done
    server.release()
    assert {future.result(30) for future in [*holders, waiting]} == {FILE}


def test_large_downloads_take_turns(downloader, server):
    futures = [
        downloader.fetch(server.url(f"{route}?{n}"), ONCE) for n in range(3) for route in ("endless", "files/full")
    ]
    assert {failure(future).reason for future in futures[::2]} == {"file_too_large"}
    assert {len(future.result(30)) for future in futures[1::2]} == {MAX_BYTES}


def test_one_request_serves_all_who_wait_for_it(downloader, server):
    leaving, staying, also_staying = (downloader.fetch(server.url("held/a"), ONCE) for _ in range(3))
    until(lambda: server.active)
    assert leaving.cancel()
    server.release()
    assert staying.result(30) == also_staying.result(30) == FILE
    assert len(server.requests) == 1


def test_cancelling_stops_the_download(downloader, server):
    future = downloader.fetch(server.url("held/a"), LoadOptions(timeout=600))
    until(lambda: server.active)
    assert future.cancel()
    until(lambda: not server.active)
    server.release()
    assert downloader.fetch(server.url("held/a"), LoadOptions(timeout=600)).result(30) == FILE


def test_closing_leaves_nobody_waiting(downloader, server):
    futures = [downloader.fetch(server.url(f"held/a?{n}"), ONCE) for n in range(200)]
    downloader.close()
    assert all(future.cancelled() for future in futures)
    with pytest.raises(Unavailable):
        downloader.fetch(server.url("files/a"), ONCE)

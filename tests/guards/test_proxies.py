import asyncio
import os
import socket
import ssl
import traceback
from base64 import b64encode
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest
from yarl import URL

from pairsieve.errors import Forbidden, Unavailable
from pairsieve.guards import connections, proxies
from pairsieve.guards.access import Access
from pairsieve.guards.proxies import Proxies
from pairsieve.recipe.image import LoadOptions
from pairsieve.sources import web
from pairsieve_worker.images.download.downloader import Downloader
from tests.harness import NO_MODELS, flags, picture, report_in, run, write_manifest
from tests.image_server import ImageServer, LoopbackResolver, self_signed
from tests.proxy_server import proxy_server

FILE = b"a picture"
ONCE = LoadOptions(retries=0)
# The resolver of these tests does not know it, as on a machine where only the proxy resolves names.
PUBLIC = "images.example"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    web._file_system.cache_clear()
    yield
    web._file_system.cache_clear()


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"), PUBLIC)


@pytest.fixture
def server():
    with ImageServer({"a": FILE}) as server:
        yield server


@pytest.fixture(params=["http", "https"])
def site(request, tls):
    with ImageServer({"a": FILE}, tls[0] if request.param == "https" else None) as site:
        site.variable = f"{request.param}_proxy"
        yield site


@pytest.fixture
def proxy(request, monkeypatch):
    with proxy_server(request.getfixturevalue("site" if "site" in request.fixturenames else "server").port) as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.place}")
        monkeypatch.setenv("https_proxy", f"http://{proxy.place}")
        yield proxy


@pytest.fixture
def fetch(tls):
    """The file or the error for each URL, from one new downloader."""

    def fetch(*urls, allowed=(), options=ONCE, resolver=None):
        trust = ssl.create_default_context(cafile=tls[1])
        with closing(Downloader(allowed, 1000, resolver=resolver or LoopbackResolver(), ssl=trust)) as downloader:
            results = [(future := downloader.fetch(url, options)).exception(30) or future.result() for url in urls]
        return results if len(urls) > 1 else results[0]

    return fetch


def unavailable(error):
    assert isinstance(error, Unavailable)
    assert "hunter2" not in "".join(traceback.format_exception(error))
    return str(error)


@pytest.mark.parametrize(("case", "form"), [(str.lower, "http://{}"), (str.upper, "http://{}/"), (str.lower, "{}")])
def test_downloads_go_through_a_private_proxy(site, proxy, fetch, monkeypatch, case, form):
    monkeypatch.delenv("http_proxy")
    monkeypatch.delenv("https_proxy")
    monkeypatch.setenv(case(site.variable), form.format(proxy.place))
    assert fetch(site.url("files/a?sig=%7E%3A", PUBLIC)) == FILE
    assert [seen.target for seen in site.robots_requests + site.requests] == ["robots.txt", "files/a?sig=%7E%3A"]


@pytest.mark.parametrize("written", ["hunter2%40%2F%C3%A9", "hunter2@/é"])
def test_the_proxys_password_goes_to_the_proxy_alone(site, proxy, fetch, monkeypatch, written):
    proxy.authorization = "Basic " + b64encode("me:hunter2@/é".encode()).decode()
    monkeypatch.setenv(site.variable, f"http://me:{written}@{proxy.place}")
    assert fetch(site.url("files/a", PUBLIC)) == FILE
    assert not [name for name in site.requests[0].headers if "Authorization" in name]


def test_netrc_is_not_sent(server, proxy, fetch, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert fetch(server.url("files/a", PUBLIC)) == FILE
    assert "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("*", "a.test", True),
        ("b.test,*", "a.test", True),
        ("b.test, A.test", "x.a.test", True),
        (".a.test", "a.test", True),
        ("*.a.test", "x.a.test", True),
        ("a.test", "xa.test", False),
        ("a.test:80", "a.test", True),
        ("a.test:81", "a.test", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "192.168.0.1", False),
        ("::1", "[::1]", True),
    ],
)
@pytest.mark.parametrize("variable", ["no_proxy", "NO_PROXY"])
def test_no_proxy(monkeypatch, variable, no_proxy, host, is_direct):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv(variable, no_proxy)
    assert (Proxies().of(URL(f"http://{host}/")) is None) is is_direct


def test_each_redirect_takes_its_own_way(server, proxy, fetch, monkeypatch):
    monkeypatch.setenv("no_proxy", "a.test")
    assert fetch(server.url(f"redirect?to={server.url('files/a', 'a.test')}", PUBLIC), allowed=["a.test"]) == FILE
    assert {URL(target).host for _, target in proxy.requests} == {PUBLIC}


@pytest.mark.parametrize("host", ["127.0.0.1", "a.test", "localhost", "wiki", "wiki.internal", "2130706433"])
def test_the_address_rule_holds_behind_a_proxy(server, proxy, fetch, host):
    private = server.url("files/a", host)
    errors = fetch(private, server.url(f"redirect?to={private}", PUBLIC))
    assert [error.reason for error in errors] == ["address_refused"] * 2
    assert [URL(target).host for _, target in proxy.requests] == [PUBLIC] * 2


def test_one_private_address_among_several_is_enough_to_refuse(server, proxy, fetch):
    class Mixed(LoopbackResolver):
        async def resolve(self, *_):
            return [{"host": "127.0.0.1"}, {"host": "127.0.0.2"}]

    error = fetch(server.url("files/a", PUBLIC), allowed=["127.0.0.1"], resolver=Mixed())
    assert (error.reason, proxy.requests) == ("address_refused", [])


@pytest.mark.parametrize(("host", "allowed"), [("a.test", "127.0.0.1"), ("wiki.internal", "wiki.internal")])
def test_an_allowed_host_is_fetched_through_the_proxy(server, proxy, fetch, host, allowed):
    assert fetch(server.url("files/a", host), allowed=[allowed]) == FILE
    assert len(proxy.requests) == 2


def test_a_url_cannot_name_the_proxy_itself(server, proxy, fetch, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    file, error = fetch(server.url("files/a", PUBLIC), f"http://{proxy.place}/")
    assert (file, error.reason) == (FILE, "address_refused")


def test_a_resolver_that_never_answers_is_asked_once(server, proxy, fetch, monkeypatch):
    class Silent(LoopbackResolver):
        async def resolve(self, host, *_):
            self.asked.append(host)
            await asyncio.Event().wait()

    monkeypatch.setattr(connections, "_LOOK_UP_SECONDS", 0.05)
    assert fetch(server.url("files/a", PUBLIC), resolver=(resolver := Silent())) == FILE
    assert resolver.asked == [PUBLIC]


@pytest.mark.parametrize(
    "challenge", [(407, "Proxy-Authenticate", "Basic"), (407,), (401, "WWW-Authenticate", 'Basic realm="Tinyproxy"')]
)
@pytest.mark.parametrize(("credentials", "says"), [("", "wants a user"), ("me:hunter2@", "refuses the user")])
def test_a_proxy_that_wants_a_password_is_no_rows_fault(site, proxy, fetch, monkeypatch, challenge, credentials, says):
    proxy.authorization, proxy.challenge = "Basic other", challenge
    monkeypatch.setenv(site.variable, f"http://{credentials}{proxy.place}")
    message = unavailable(fetch(site.url("files/a", PUBLIC)))
    assert says in message
    assert site.variable in message


@pytest.mark.parametrize(
    ("value", "says"),
    [
        ("http://me:hunter2@127.0.0.1:{closed}", "cannot be reached"),
        ("http://me:hunter2@proxy.invalid:3128", "cannot be reached"),
        ("https://me:hunter2@{proxy}", "does not speak TLS"),
        ("socks5://me:hunter2@{proxy}", "not an http or https URL"),
        ("http://me:hunter2", "not an http or https URL"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_no_rows_fault(site, proxy, fetch, monkeypatch, value, says):
    with socket.socket() as closed, ImageServer() as plain:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(site.variable, value.format(closed=closed.getsockname()[1], proxy=f"127.0.0.1:{plain.port}"))
        assert says in unavailable(fetch(site.url("files/a", PUBLIC)))


def test_a_proxy_that_drops_connections_is_no_rows_timeout(server, fetch, monkeypatch):
    monkeypatch.setattr(proxies, "_CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0), backlog=1) as full, ExitStack() as waiting:
        for _ in range(4):
            waiting.enter_context(client := socket.socket()).setblocking(False)
            client.connect_ex(full.getsockname())
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{full.getsockname()[1]}")
        error = fetch(server.url("files/a", PUBLIC), options=LoadOptions(timeout=0.2, retries=0))
    assert "cannot be reached" in unavailable(error)


def test_a_sites_faults_stay_its_own_behind_a_proxy(site, proxy, fetch):
    options = LoadOptions(timeout=1, retries=0)
    errors = fetch(*(site.url(target, PUBLIC) for target in ("status/407", "held/a")), options=options)
    assert [error.reason for error in errors] == ["http_407", "timeout"]
    proxy.ports.clear()
    reason = "connection_failed" if site.variable == "https_proxy" else "http_503"
    assert fetch(site.url("files/a", PUBLIC)).reason == reason


@pytest.mark.parametrize("is_redirected", [False, True])
def test_a_manifest_is_read_through_the_proxy_as_written(server, proxy, is_redirected):
    server.files["é ~,.csv"] = FILE
    url = server.url("files/é %7E%2C.csv?sig=%7E%3A")
    file = web.web_file(server.url(f"redirect?to={quote(url)}") if is_redirected else url, Access())
    with file.open() as stream:
        assert stream.read() == FILE
    assert proxy.requests[-1] == ("GET", server.url("files/%C3%A9%20%7E%2C.csv?sig=%7E%3A"))


def test_a_manifest_obeys_the_address_rule_and_tells_of_the_proxys_faults(server, proxy):
    with pytest.raises(Forbidden):
        web.web_file(server.url("files/a"), Access(paths=[]))
    assert not proxy.requests
    proxy.authorization = "Basic other"
    with pytest.raises(Unavailable, match="http_proxy"):
        web.web_file(server.url("files/a"), Access())


def test_a_job_fails_with_the_proxys_fault_and_then_resumes(server, proxy, monkeypatch, tmp_path):
    server.files["a"], proxy.authorization = picture(1), "Basic " + b64encode(b"me:right").decode()
    manifest = write_manifest(tmp_path, [{"url": server.url("files/a"), "caption": "A soft pattern of colours"}])
    command = ["curate", manifest, "--out", tmp_path / "out", "--allow-host", "127.0.0.1", "--set=load.retries=0"]
    monkeypatch.setenv("http_proxy", f"http://me:hunter2@{proxy.place}")
    failed = run(*command, *flags(NO_MODELS), code=1)
    assert "refuses the user and password in http_proxy" in failed.stderr
    assert "hunter2" not in failed.stdout + failed.stderr
    monkeypatch.setenv("http_proxy", f"http://me:right@{proxy.place}")
    run(*command, *flags(NO_MODELS), contact="me@example.org")
    assert report_in(tmp_path / "out")["kept"] == 1
    assert server.requests[0].headers["User-Agent"].endswith("(+me@example.org)")

import asyncio

import pytest

from pairsieve.errors import InvalidInput
from pairsieve.guards.addresses import AddressRefused, AddressRule, is_public
from pairsieve.guards.connections import guarded_session
from pairsieve.guards.proxies import Proxies
from tests.image_server import ImageServer, LoopbackResolver

NOT_PUBLIC = {
    "loopback": ["127.0.0.1", "127.9.9.9", "::1"],
    "unspecified": ["0.0.0.0", "0.1.2.3", "::"],
    "private": ["10.0.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd00::1", "fec0::1"],
    "link-local": ["169.254.169.254", "fe80::1", "fe80::1%eth0"],
    "multicast": ["224.0.0.1", "239.1.1.1", "ff02::1", "ff0e::1"],
    "reserved": ["255.255.255.255", "240.0.0.1", "192.0.0.192", "198.18.0.1", "168.63.129.16", "2001:db8::1"],
    "mapped": ["::ffff:127.0.0.1", "::ffff:10.0.0.1", "::ffff:0.0.0.0", "::127.0.0.1", "::ffff:0:10.0.0.1"],
    "6to4": ["2002:7f00:1::", "2002:a9fe:a9fe::1", "2002::"],
    "NAT64": ["64:ff9b::10.0.0.1", "64:ff9b::", "64:ff9b:1::8.8.8.8"],
    "Teredo": ["2001:0:4136:e378:8000:63bf:f5ff:fffe"],
}


@pytest.mark.parametrize("kind", NOT_PUBLIC)
def test_addresses_that_are_not_public(kind):
    assert [address for address in NOT_PUBLIC[kind] if is_public(address)] == []


@pytest.mark.parametrize(
    "address", ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8", "2002:808:808::1"]
)
def test_public_addresses_need_no_permission(address):
    assert AddressRule([]).permits("example.org", address, 443)


@pytest.mark.parametrize(
    ("entry", "host", "address", "port", "permitted"),
    [
        ("localhost", "localhost", "::1", 80, True),
        ("localhost", "127.0.0.1", "127.0.0.1", 80, True),
        ("localhost", "10.0.0.1", "10.0.0.1", 80, False),
        ("127.0.0.1", "localhost", "127.0.0.1", 80, True),
        ("127.0.0.1", "127.0.0.2", "127.0.0.2", 80, False),
        ("localhost:8000", "127.0.0.1", "127.0.0.1", 8000, True),
        ("localhost:8000", "localhost", "127.0.0.1", 6379, False),
        ("Images.Internal", "images.internal.", "10.0.0.1", 80, True),
        ("images.internal", "other.internal", "10.0.0.1", 80, False),
        ("images.internal", "evil.images.internal", "10.0.0.1", 80, False),
        ("bücher.internal", "xn--bcher-kva.internal", "10.0.0.1", 80, True),
        ("image_store", "image_store", "172.17.0.2", 80, True),
        ("10.0.0.0/8", "anything", "10.1.2.3", 80, True),
        ("10.0.0.0/8", "anything", "192.168.0.1", 80, False),
        ("10.0.0.0/8:9000", "anything", "10.1.2.3", 80, False),
        ("::1", "::1", "::1", 80, True),
        ("[::1]:81", "::1", "::1", 81, True),
        ("[::1]:81", "::1", "::1", 80, False),
        ("fd00::/8", "anything", "fd00::5", 80, True),
    ],
)
def test_allowed_hosts(entry, host, address, port, permitted):
    assert AddressRule([entry]).permits(host, address, port) is permitted


@pytest.mark.parametrize("entry", ["", ".", "*", "http://localhost", "10.0.0.0/99", "a b", "host:port"])
def test_an_entry_that_names_no_host_is_refused(entry):
    with pytest.raises(InvalidInput, match="CIDR"):
        AddressRule([entry])


@pytest.mark.parametrize("name", ["images.example.com", "Example.COM.", "a_b.example.xn--p1ai", "store", "a.internal"])
def test_names_that_may_be_left_to_a_proxy(name):
    assert AddressRule(["store", "a.internal:80"]).permits_name(name, 80)


def test_names_that_may_not():
    names = ["localhost", "a.localhost", "wiki", "wiki.", "a.internal", "redis.jobs.svc", "a.svc.cluster.local"]
    names += ["2130706433", "127.1", "0x7f.0x1", "127.0.0.1.", "%6cocalhost.com"]
    assert [name for name in names if AddressRule(["a.internal:81"]).permits_name(name, 80)] == []


@pytest.fixture
def server():
    with ImageServer({"a": b"hello"}) as server:
        yield server


def get(url, allowed_hosts, addresses=1):
    async def request():
        resolver = LoopbackResolver(addresses)
        async with (
            guarded_session(allowed_hosts, Proxies(), resolver=resolver) as session,
            session.get(url) as response,
        ):
            return await response.read()

    return asyncio.run(request())


@pytest.mark.parametrize(("host", "addresses"), [("127.0.0.1", 1), ("public.test", 1), ("public.test", 3)])
def test_a_session_refuses_before_it_connects(server, host, addresses):
    with pytest.raises(AddressRefused, match=f"--allow-host {host}"):
        get(server.url("files/a", host), [], addresses)
    assert not server.requests


def test_a_name_allows_itself_and_not_its_address(server):
    assert get(server.url("files/a", "store.test"), ["store.test"], addresses=2) == b"hello"
    with pytest.raises(AddressRefused):
        get(server.url(f"redirect?to={server.url('files/a')}", "store.test"), ["store.test"])
    assert server.hits["files/a"] == 1


def test_a_redirect_cannot_leave_the_allowed_port(server):
    with ImageServer() as other, pytest.raises(AddressRefused):
        get(server.url(f"redirect?to={other.url('status/200')}"), [f"127.0.0.1:{server.port}"])
    assert server.requests
    assert not other.requests

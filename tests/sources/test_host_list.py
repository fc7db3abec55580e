import gzip

import pytest

from pairsieve.errors import InvalidInput, TooLarge
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.sources.host_list import read_hosts
from tests.harness import ROOT

PLAIN = "bad.test\nbücher.test\n"


def read(tmp_path, content, **limits):
    (tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_hosts(str(tmp_path / "list"), Access(), Limits(**limits), "option")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-16"),
        gzip.compress(PLAIN.encode(), mtime=0),
        "\ufeffBAD.Test.\r\n\r\n  XN--BCHER-KVA.test \r\nbad.test",
        "bad.test\rbücher.test\r",
        b"# caf\xe9\n; more\n// and more\nbad.test # why, and when\nxn--bcher-kva.test#note",
        "127.0.0.1 localhost\n::1 ip6-localhost ip6-loopback\nfe80::1%lo0 localhost\n0.0.0.0 0.0.0.0\n"
        "0.0.0.0\tbad.test bücher.test",
        "https://user@bad.test:8443/a,b.jpg?c=d#e\nbücher.test/shop/",
        "[Adblock Plus 2.0]\n! Title: a list\n||bad.test^\n||bücher.test^",
        "*.bad.test\n.bücher.test",
        'Domain\n"bad.test",\nbücher.test;;',
        "bad.test, bücher.test",
    ],
    ids=range(12),
)
def test_a_list_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == ["bad.test", "xn--bcher-kva.test"]


def test_addresses_and_whole_top_level_domains(tmp_path):
    assert read(tmp_path, "192.0.2.1\n2001:DB8::1\n.invalid\n") == ["192.0.2.1", "[2001:db8::1]", "invalid"]


@pytest.mark.parametrize(
    "line",
    [
        b"good.test,shop",
        b"Blocked domains",
        b"good.test##.banner",
        b"@@||good.test^",
        b"||good.test^$third-party",
        b"192.0.2.0/24",
        b"ads*.good.test",
        b"b\xfccher.test",
    ],
)
def test_a_line_that_could_mean_something_else_is_named(tmp_path, line):
    with pytest.raises(InvalidInput, match="Line 2 of") as refusal:
        read(tmp_path, b"bad.test\n" + line)
    assert refusal.value.field == "option"


def test_an_empty_or_oversized_list_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="lists no hosts"):
        read(tmp_path, "# nothing\n")
    with pytest.raises(TooLarge):
        read(tmp_path, gzip.compress(b"bad.test\n" * 1000), json_bytes=1000)


def test_the_example_in_the_manual(tmp_path):
    example = (ROOT / "docs/columns.md").read_text().split("```text\n")[1].split("```")[0]
    hosts = ["example.com", "example.net", "xn--bcher-kva.example", "ads.example.org", "example.edu", "example.info"]
    assert read(tmp_path, example) == hosts

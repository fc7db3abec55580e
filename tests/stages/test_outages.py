import random

import pyarrow as pa
import pytest

from worker.report.outages import no_outage


def check(*downloads):
    """Each is a host and why its download failed, or None."""
    rows = [
        {
            "image": f"https://user:secret@{host}/a.jpg",
            "stage": why and "load",
            "reason": why,
            "sha256": None if why else "0",
        }
        for host, why in downloads
    ]
    return no_outage(pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(rows[0], pa.string()))))


def old_crawl(urls=20_000):
    """Half of its hosts are dead, and the others have lost or cannot serve a third of their files."""
    draw = random.Random(0)
    hosts = [int(draw.paretovariate(0.3)) if draw.random() < 0.5 else draw.randrange(10**6) for _ in range(urls)]
    alive = [None] * 8 + ["http_404", "http_403", "http_500", "timeout"]
    return [(f"h{host}.test", draw.choice(alive if host % 2 else ["dns_error", "connection_failed"])) for host in hosts]


def test_the_dead_links_of_an_old_crawl_are_no_outage():
    assert check(*old_crawl())[0]
    assert check(*sorted(old_crawl(), key=lambda download: download[0]))[0]
    assert check(*[("dead.test", "connection_failed")] * 400, *[("alive.test", None)] * 100)[0]


@pytest.mark.parametrize("why", ["connection_failed", "http_429", "http_503", "timeout", "connection_lost"])
def test_a_host_that_goes_down_with_a_large_share(why):
    passed, message = check(*[("cdn.test", None)] * 60, *[("cdn.test", why)] * 440)
    assert not passed
    assert message.startswith("cdn.test went down during the job, with 440 of its 500 URLs.")
    assert check(*[("cdn.test", None)] * 480, *[("cdn.test", why)] * 20)[0]


def test_a_machine_that_loses_its_network():
    crawl = old_crawl()
    passed, message = check(*crawl[:-200], *[(host, "dns_error") for host, _ in crawl[-200:]])
    assert not passed
    assert "lost its network" in message and "--retry-failed" in message


def test_what_was_never_asked_for_is_left_out():
    assert check(("a.test", "download_failed"))[0] is None

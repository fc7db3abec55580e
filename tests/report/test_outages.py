import random

import pyarrow as pa
import pytest

from pairsieve.jobs.verdict_batches import table_batches
from pairsieve_worker.report.absent_folders import absent_folder
from pairsieve_worker.report.outages import no_outage


def check(*downloads, most=0.1):
    """Each is a host, why its download failed or None, and perhaps the detail."""
    rows = [
        {"image": f"https://user:secret@{host}/a.jpg", "stage": why and "load", "reason": why}
        | {"sha256": None if why else "0", "detail": "".join(detail)}
        for host, why, *detail in downloads
    ]
    verdicts = pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(rows[0], pa.string())))
    whole = no_outage(table_batches(verdicts, len(rows)), most)
    assert no_outage(table_batches(verdicts, 1 + len(rows) // 130), most) == whole
    return whole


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


@pytest.mark.parametrize(
    ("why", "detail"),
    [
        ("connection_failed", "No connection could be made to {}:443: Connection refused."),
        ("dns_error", "No address was found for {}."),
    ],
)
def test_a_redirect_to_a_dead_host_is_not_held_against_the_first(why, detail):
    answered = [("short.test", None)] * 60
    assert check(*answered, *[("short.test", why, detail.format("dead.test"))] * 40)[0]
    assert not check(*answered, *[("short.test", why, detail.format("short.test"))] * 40)[0]
    assert check(*answered, *[("short.test", why, detail.format("short.test"))] * 40, most=None)[0] is None


def test_dead_hosts_side_by_side_in_a_sorted_list_are_no_outage():
    assert check(("a.test", None), *[(f"img{n}.dead.test", "dns_error") for n in range(99)])[0]
    assert check(("a.test", None), *[(f"h{n}.test", "connection_failed", "Connection refused.") for n in range(99)])[0]


def test_a_folder_is_absent_only_if_none_of_its_images_loaded():
    images = [f"{folder}/{n}.jpg" for folder in ("patchy", "unmounted") for n in range(20)] + ["patchy/last.jpg"]
    verdicts = pa.table({"image": images, "reason": ["not_found"] * 40 + [None], "sha256": [None] * 40 + ["0"]})
    cause = absent_folder(table_batches(verdicts, 7), 0.1)
    assert cause.startswith("20 images are in folders that have none, such as 'unmounted/'.")
    assert absent_folder(table_batches(verdicts[15:25], 7), 0.1).startswith("10 images")
    assert absent_folder(table_batches(verdicts[35:], 7), 0.1) is None

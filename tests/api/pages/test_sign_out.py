"""A session ends for every API process, and takes what the browser has kept with it."""

import os
import re
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect
from redis import Redis

from pairsieve.jobs.redis import sessions
from tests.api.pages import made
from tests.harness import NO_MODELS, Server, free_port, pairs, redis_server, wait_for, write_manifest


@pytest.fixture(scope="module")
def apis(tmp_path_factory):
    """Two with one key and one Redis, which each test starts for itself on the port given last."""
    folder, port = tmp_path_factory.mktemp("apis"), free_port()
    with ExitStack() as running:
        with redis_server(folder, port) as (url, _):
            apis = [running.enter_context(Server(folder / name, redis_url=url, api_key=made.KEY)) for name in "ab"]
        yield *apis, port


def sign_in(api):
    return {"Cookie": httpx.post(f"{api.url}/sign-in", data={"key": made.KEY}).headers["set-cookie"].partition(";")[0]}


def status(api, cookie):
    return httpx.get(f"{api.url}/v1/presets", headers=cookie).status_code


def test_signing_out_ends_that_session_on_every_api(apis, tmp_path):
    one, other, port = apis
    with redis_server(tmp_path, port):
        ended, kept = sign_in(one), sign_in(one)
        assert status(other, ended) == 200
        for _ in range(2):
            assert httpx.post(f"{one.url}/sign-out", headers=ended).status_code == 303
        assert [status(api, cookie) for cookie in (ended, kept) for api in (one, other)] == [401, 401, 200, 200]


def test_no_session_outlives_redis_or_comes_back_with_a_snapshot(apis, tmp_path):
    api, _, port = apis
    with redis_server(tmp_path, port) as (url, _):
        flushed = sign_in(api)
        Redis.from_url(url).flushall()
        assert status(api, flushed) == 401
        ended, unsaved = sign_in(api), sign_in(api)
        Redis.from_url(url).save()
        httpx.post(f"{api.url}/sign-out", headers=ended)
    assert status(api, unsaved) == 503
    answer = httpx.post(f"{api.url}/sign-out", headers=unsaved | {"Accept": "text/html"})
    assert (answer.status_code, "Max-Age=0" in answer.headers["set-cookie"]) == (503, True)
    assert "This browser is signed out" in answer.text
    with redis_server(tmp_path, port) as (url, _):
        assert len(Redis.from_url(url).keys("pairsieve:session:*")) == 2
        assert [status(api, ended), status(api, unsaved)] == [401, 401]


def test_a_session_runs_out_and_goes_with_its_key(tmp_path):
    with redis_server(tmp_path) as (url, _):
        redis = Redis.from_url(url)
        ours = sessions.Sessions(redis, "key")
        cookie = ours.begin()
        (record,) = redis.keys()
        assert cookie.encode() not in record + redis.get(record)
        assert 0 < redis.ttl(record) <= sessions.SECONDS
        assert ours.is_open(cookie)
        assert not sessions.Sessions(redis, "another key").is_open(cookie)
        redis.pexpire(record, 1)
        wait_for(lambda: not ours.is_open(cookie))


def test_nothing_guarded_may_be_stored(keyed, tmp_path):
    job = keyed.curate(write_manifest(tmp_path, pairs(2))).id
    ends = ["", "/verdicts", "/report", "/archive", "/files/report.html", "/files/shards/00000.tar"]
    for path in ["/", f"/jobs/{job}", "/metrics", *(f"/v1/jobs/{job}{end}" for end in ends)]:
        answer = keyed.http.get(path)
        assert (answer.status_code, answer.headers.get("cache-control")) == (200, "no-store"), path


def test_after_signing_out_neither_back_nor_a_new_tab_shows_anything(caching_browser, keyed, tmp_path):
    job = keyed.curate(write_manifest(tmp_path, pairs(2)), NO_MODELS)
    for file in keyed.folder(job).rglob("*"):
        os.utime(file, (1e9, 1e9))  # browsers take an old file to stay fresh for long
    files, page = f"{keyed.url}/v1/jobs/{job.id}/files", caching_browser.new_page()
    shard = f"fetch('{files}/shards/00000.tar').then(async (answer) => (await answer.blob(), answer.status))"
    page.goto(f"{keyed.url}/jobs/{job.id}")
    page.get_by_label("API key").fill(made.KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Open the report")).to_be_visible()
    assert page.evaluate(shard) == 200
    page.get_by_role("link", name="Open the report").click()
    page.get_by_role("link", name="Browse all verdicts").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()

    for address in (f"{keyed.url}/jobs/{job.id}", f"{files}/report.html"):
        page.go_back(wait_until="commit")
        expect(page).to_have_url(re.compile(re.escape(address)))
        expect(page.get_by_label("API key")).to_be_visible()
    tab = caching_browser.new_page()
    assert tab.goto(f"{files}/report.html").status == 401
    assert tab.evaluate(shard) == 401

import shutil
from urllib.parse import urlsplit

import pytest

from pairsieve.schema.report import Composition
from tests.api.pages import made
from tests.harness import Server, picture

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def chromium():
    """Playwright's launcher, and the options for it."""
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium, {"executable_path": program, "args": _FLAGS}


@pytest.fixture(scope="module")
def browser(chromium):
    launcher, options = chromium
    return launcher.launch(**options)


@pytest.fixture
def caching_browser(chromium, tmp_path_factory):
    """As people have it: with a cache on disk, and with the back/forward cache that Playwright turns off."""
    launcher, options = chromium
    profile, kept = tmp_path_factory.mktemp("profile"), ["--disable-back-forward-cache"]
    with launcher.launch_persistent_context(profile, ignore_default_args=kept, **options) as context:
        yield context


@pytest.fixture
def page(browser):
    """Fails its test if a script throws or is injected, a policy is broken, or a second origin is asked."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults, origins = context.new_page(), [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: origins.add(urlsplit(request.url.removeprefix("blob:"))[:2]))
        yield page
        assert not faults
        assert len(origins) == 1, origins
        assert page.evaluate("typeof pwned") == "undefined"


@pytest.fixture(scope="session")
def hostile_job(tmp_path_factory):
    """120 rows in a service's data directory, with markup wherever a user can put text."""
    rows = made.verdicts(120)
    for row in rows:
        row |= {name: row[name] + made.HOSTILE for name in ("key", "duplicate_of", "detail") if row.get(name)}
        row |= {name: made.HOSTILE + "W" * 900 for name in ("caption", "text", "synthetic_caption") if row.get(name)}
        row["image"] = "https://user:hunter2@example.org/a.jpg?signature=hunter2"
    return made.write_job(
        tmp_path_factory.mktemp("keyed") / "data/jobs" / made.ID,
        rows,
        [picture(row, (160, 160)) for row in range(len(rows))],
        extras={made.HOSTILE: [[made.HOSTILE]] * len(rows), "picture": ['"><img src=/pwned>'] * len(rows)},
        composition=Composition(column=made.HOSTILE, before={made.HOSTILE: 120}, after={made.HOSTILE: 60}),
        unscored={made.HOSTILE: 3},
    )


@pytest.fixture(scope="session")
def keyed(hostile_job, tmp_path_factory):
    """A service with an API key, which holds `hostile_job`."""
    folder = hostile_job[0].out.uri.partition("/data/jobs/")[0]
    with Server(folder, "--allow-path", tmp_path_factory.getbasetemp(), api_key=made.KEY) as server:
        yield server


@pytest.fixture
def signed_in(page, keyed):
    page.request.post(f"{keyed.url}/sign-in", form={"key": made.KEY})
    return page

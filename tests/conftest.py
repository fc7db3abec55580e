import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

# A developer's proxy may be needed for models, and cannot reach the tests' servers.
_DIRECT = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
os.environ["no_proxy"] = "*" if _DIRECT == "*" else f"{_DIRECT},localhost,127.0.0.1,.test,.invalid".lstrip(",")


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the calibration data (../shared/data) is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def device():
    from pairsieve_worker.models.device import Device

    return Device()


@pytest.fixture(scope="session")
def clip(device):
    from pairsieve_worker.models.clip import Clip

    return Clip("ViT-B-16-SigLIP2", "webli", device)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One `pairsieve serve` with real models, which may read the examples and every test's `tmp_path`."""
    from tests.harness import EXAMPLES, Server

    allowed = ["--allow-path", tmp_path_factory.getbasetemp(), "--allow-path", EXAMPLES, "--allow-host", "127.0.0.1"]
    with Server(tmp_path_factory.mktemp("service"), *allowed) as server:
        yield server


@pytest.fixture(scope="session")
def example_job(service):
    """The example scrape, curated by the default recipe."""
    from tests.harness import EXAMPLES

    return service.curate(EXAMPLES / "manifest.jsonl", {})


@pytest.fixture(scope="session")
def photos():
    from benchmarks.edits import opened

    names = ("astronaut", "coffee", "cat", "rocket", "cameraman", "coins")
    return [opened((ROOT / f"examples/photos/images/{name}.jpg").read_bytes()) for name in names]

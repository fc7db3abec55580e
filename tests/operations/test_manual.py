"""docs/operations.md keeps up with the code."""

import re

from pairsieve.guards.limits import Limits
from pairsieve.settings import Settings
from tests.harness import ROOT

MANUAL = (ROOT / "docs/operations.md").read_text()


def test_every_setting_and_limit_is_listed():
    names = [f"`PAIRSIEVE_{name.upper()}" for name in Settings.model_fields] + [
        f"`{name}`" for name in Limits.model_fields
    ]
    assert [name for name in names if name not in MANUAL] == []


def test_every_test_that_it_cites_exists():
    code = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    assert set(re.findall(r"`(test_\w+)`", MANUAL)) - set(re.findall(r"def (test_\w+)", code)) == set()

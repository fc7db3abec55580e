import os

from pairsieve.recipe import Recipe
from pairsieve.recipe.typed import parse_setting
from pairsieve_app.cli.options import options
from tests.harness import run


def settings(listing):
    return [line for line in listing.splitlines() if line and not line.startswith(" ")]


def test_every_option_is_listed_with_a_default_that_set_takes():
    listed = {}
    for line in settings(options(None)):
        ((name, value),) = parse_setting(line).items()
        listed[name] = listed.get(name, {}) | value if isinstance(value, dict) else value
    defaults = Recipe().model_dump(exclude={"read"})
    assert {name: set(listed[name]) for name in defaults if name != "preset"} == {
        name: set(section) for name, section in defaults.items() if name != "preset"
    }
    assert Recipe(**{name: listed[name] for name in defaults}) == Recipe()


def test_a_stage_is_listed_alone_with_its_meanings_and_choices():
    listing = run("options", "dedup").stdout
    assert {line.partition(".")[0] for line in settings(listing)} == {"dedup"}
    text = " ".join(listing.split())
    assert "dedup.hash=phash The hash of method `hash`. Takes one of ahash, dhash, phash." in text
    assert "Takes a whole number (at least 2), or null." in text


def test_options_named_by_a_column_show_their_form():
    assert "metadata.limits.NAME=VALUE" in options("metadata")


def test_a_stage_without_options_says_so():
    assert options("read") == "The stage read has no options."


def test_a_mistyped_stage_gets_the_nearest_name():
    assert "Did you mean 'aesthetic'?" in run("options", "esthetic", code=1).stderr


def test_an_installed_stage_is_listed(tmp_path, monkeypatch):
    (tmp_path / "wide.py").write_text("""
import enum, pydantic, pairsieve
class Side(enum.Enum):
    LONG = "long"
    SHORT = "short"
class Options(pydantic.BaseModel):
    side: Side = pydantic.Field(Side.LONG, description="Which one.")
stage = pairsieve.Filter("wide", len, min=1.5, options=Options)
""")
    (info := tmp_path / "wide-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: wide\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pairsieve.stages]\nwide = wide:stage\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    listing = run("options", "wide").stdout
    assert {"wide.enabled=false", "wide.min=1.5"} < set(settings(listing))
    assert "wide.side=long Which one. Takes one of long, short." in " ".join(listing.split())

"""Which model a recipe gets, and what it may judge."""

import pytest

from pairsieve.errors import InvalidInput
from pairsieve.jobs.collections import Collection, Member
from pairsieve.jobs.submit import Intake
from pairsieve.recipe import parse_setting, resolve
from pairsieve.recipe.heads.aesthetic import find_head
from pairsieve.recipe.heads.kinds import find_kind_head
from pairsieve.recipe.weights import SIGLIP, SIGLIP2
from pairsieve.settings import Settings

ON_SIGLIP = {"clip": {"model": SIGLIP[0]}}
RUSSIAN_TOO = {"language": {"allow": ["en", "ru"]}}


@pytest.mark.parametrize("model", [SIGLIP[0], "ViT-B-32", "openai/clip-vit-base-patch32"])
def test_an_english_model_may_not_judge_allowed_foreign_captions(model):
    with pytest.raises(InvalidInput, match=r"Set clip\.model=ViT-B-16-SigLIP2"):
        resolve(RUSSIAN_TOO | {"clip": {"model": model, "min_score": 0.1}})
    assert resolve(RUSSIAN_TOO | {"clip": {"model": model, "enabled": False}, "aesthetic": {"score": "none"}})


@pytest.mark.parametrize("changes", [{"preset": "multilingual"}, RUSSIAN_TOO, parse_setting("language.allow=any")])
def test_foreign_captions_get_the_multilingual_threshold(changes):
    clip = resolve(changes).clip
    assert (clip.model, clip.min_score) == (SIGLIP2[0], clip.known.multilingual_min_score)


@pytest.mark.parametrize("model", ["timm/ViT-B-16-SigLIP2", "google/siglip2-base-patch16-224"])
def test_the_same_weights_share_a_threshold_and_heads(model):
    named, default = resolve({"clip": {"model": model}}), resolve({})
    assert (named.clip.min_score, named.aesthetic.min_score) == (default.clip.min_score, default.aesthetic.min_score)
    assert find_kind_head(model, None) == find_kind_head(*SIGLIP2) != find_kind_head(*SIGLIP)


def test_what_was_made_with_siglip_goes_on_with_it(tmp_path):
    intake, stored = Intake(Settings(data_dir=str(tmp_path)), trusted=True), resolve(ON_SIGLIP, in_collection=True)
    member = Member(job="a", lineage="a", file="a.parquet", pairs=1, relies_on=[])
    Collection(intake.settings.data, "old").join(member, stored, seen=0)
    find_head(None, *SIGLIP).save(tmp_path / "head.json")
    recipes = [
        intake.recipe({}, collection="old"),
        intake.recipe({"dedup": {"against": ["old"]}}),
        intake.recipe({}, parent=stored),
        intake.recipe({"aesthetic": {"head": str(tmp_path / "head.json")}}),
    ]
    assert {(recipe.clip.name, recipe.clip.min_score) for recipe in recipes} == {
        (stored.clip.name, stored.clip.min_score)
    }
    assert intake.recipe({}, collection="new").clip.model == SIGLIP2[0]
    assert intake.recipe({"clip": {"model": SIGLIP2[0]}}, parent=stored).clip.model == SIGLIP2[0]
    assert intake.recipe(RUSSIAN_TOO, collection="old", parent=stored).clip.model == SIGLIP[0]


@pytest.mark.parametrize("changes", [{"recaption": {"enabled": False}}, {"export": {"text": "original"}}])
def test_a_mismatch_is_never_kept_with_its_wrong_caption(changes):
    with pytest.raises(InvalidInput, match="would train on captions that do not match"):
        resolve({"clip": {"on_mismatch": "recaption"}} | changes)

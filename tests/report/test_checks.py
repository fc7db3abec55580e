import pyarrow as pa
import pytest

from pairsieve.jobs.verdict_batches import table_batches
from pairsieve.recipe import resolve
from pairsieve.schema.report import FunnelStage
from pairsieve_worker.report.checks import run_checks
from pairsieve_worker.report.screening import safety_screen
from tests.harness import NO_MODELS

FUNNEL = [FunnelStage(stage="read", input=20, dropped=0, output=20, retention_pct=100, reasons={})]


def statuses(changes, **columns):
    usual = {"kept": True, "rescued": False, "text": "old", "synthetic_caption": "new", "agreement": 0.5}
    usual |= {"image": "a.jpg", "stage": "", "reason": "", "sha256": "0", "detail": ""}
    verdicts = pa.table({name: (columns.get(name, []) + [value] * 20)[:20] for name, value in usual.items()})
    return {check.name: check.status for check in run_checks(resolve(changes), FUNNEL, table_batches(verdicts, 7))}


@pytest.mark.parametrize(
    ("columns", "status"),
    [
        ({"synthetic_caption": [""] * 2}, "passed"),
        ({"synthetic_caption": [""] * 3}, "failed"),
        ({"text": [""]}, "failed"),
    ],
)
def test_no_empty_captions(columns, status):
    assert statuses({}, **columns)["no_empty_captions"] == status


def test_prompt_check_fails_on_a_single_empty_new_caption():
    assert statuses({"preset": "prompt-check"})["no_empty_captions"] == "passed"
    assert statuses({"preset": "prompt-check"}, synthetic_caption=[""])["no_empty_captions"] == "failed"
    dropped = {"kept": [False], "reason": ["disagrees"], "synthetic_caption": [""]}
    assert statuses({"preset": "prompt-check"}, **dropped)["no_empty_captions"] == "failed"


def test_mean_alignment_counts_the_dropped_pairs_too():
    preset = {"preset": "prompt-check"}
    assert statuses(preset)["mean_alignment"] == "passed"
    assert statuses(preset, agreement=[0.0] * 15, kept=[False] * 15)["mean_alignment"] == "failed"


def test_a_check_whose_stage_is_off_is_skipped():
    skipped = [name for name, status in statuses({"preset": "caption-hygiene"}).items() if status == "skipped"]
    assert skipped == ["images_load", "no_outage", "no_empty_captions", "mean_alignment", "safety_screen"]


@pytest.mark.parametrize(
    ("changes", "dropped", "passed", "words"),
    [
        ({}, 1, True, "SigLIP2 flagged 1 of 20 images as sexual or gory. Its recall on unsafe images is unmeasured."),
        ({"safety": {"concepts": list("abcde")}}, 11, False, "'c' or 2 more. Its recall is unmeasured. Most were"),
        ({"safety": {"model": "/secret/mine"}}, 11, False, "mine flagged 11 of 20 images as 'nsfw'. Most were"),
        (NO_MODELS, 0, None, "Nothing screened the images for unsafe content. Set safety.enabled=true"),
        ({"preset": "dhash-clip"}, 0, None, "The default screen is not calibrated for ViT-B-32"),
        ({"preset": "caption-hygiene"}, 0, None, "None was opened."),
    ],
)
def test_the_safety_check_says_what_screened_the_images(changes, dropped, passed, words):
    recipe = resolve(changes)
    funnel = [FUNNEL[0].model_copy(update={"stage": stage, "dropped": dropped}) for stage in recipe.stages]
    status, message = safety_screen(recipe, funnel)
    assert status is passed
    assert words in message
    assert "secret" not in message

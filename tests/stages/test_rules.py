"""The judges, on measurements that are given."""

import pyarrow as pa
import pytest

from pairsieve.recipe import resolve
from pairsieve_worker import stages
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.measuring import sift
from pairsieve_worker.engine.sheet import Sheet

NO_RESCUE = {"recaption": {"enabled": False}}
THREE_WORDS = {"caption": {"min_words": 3}}


def judged(columns, changes=NO_RESCUE, whole=True):
    recipe = resolve(changes)
    judgement = Judgement(Sheet(pa.table(columns)), recipe, whole)
    sift(judgement, stages.active(recipe))
    return judgement


def reasons(judgement):
    return [judgement.drops[drop].reason if drop >= 0 else None for drop in judgement.dropped_by]


CAPTIONS = {"words": [0, 2, 3, 500, 501, 5, 1], "flaw": ["missing", None, None, None, None, "boilerplate", "file_name"]}


def test_caption_rules():
    assert reasons(judged(CAPTIONS)) == ["missing", None, None, None, "too_long", "boilerplate", "file_name"]
    assert reasons(judged(CAPTIONS, NO_RESCUE | {"caption": {"min_words": 3}}))[1:3] == ["too_short", None]


def test_a_rescued_row_skips_language_and_clip_but_an_overlong_one_is_dropped():
    judgement = judged({**CAPTIONS, "foreign": [1.0, 1, 1, 0, 0, 1, 1], "clip_score": [-1.0] * 7}, THREE_WORDS)
    assert reasons(judgement) == [None, None, "other_language", "mismatch", "too_long", None, None]
    assert judgement.rescued.tolist() == [True, True, False, False, False, True, True]


def test_a_mismatch_is_rescued_only_on_request():
    columns = {"words": [5, 5], "clip_score": [-0.1, 0.2]}
    assert reasons(judged(columns, {})) == ["mismatch", None]
    judgement = judged(columns, {"clip": {"on_mismatch": "recaption"}})
    assert (reasons(judgement), judgement.rescued.tolist()) == ([None, None], [True, False])


def test_an_inherited_english_model_leaves_allowed_foreign_captions_unjudged():
    recipe = resolve({"language": {"allow": ["en", "ru"]}}, stored_with=["ViT-B-16-SigLIP (webli)"])
    judgement = Judgement(Sheet(pa.table({"language": ["en", "ru"], "clip_score": [-0.1, -0.1]})), recipe, True)
    sift(judgement, stages.active(recipe))
    assert (reasons(judgement), judgement.unscored) == (["mismatch", None], {"clip_score": 1})


def test_only_a_photo_or_an_image_of_unknown_kind_can_be_overexposed():
    columns = {"kind": ["photo", "illustration", "screenshot", None], "overexposure": [0.9] * 4}
    assert reasons(judged(columns)) == ["overexposed", None, None, "overexposed"]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([0.49, 0.5, -1, None]),
        pa.array([0.49, 0.5, -1, float("nan")], pa.float32()),
        pa.array([" 0,49", "5E-1", "-1", "NA"]),
        pa.array(["0.490", "0.500", "-1.000", None]),
        pa.array([False, True, None, None]),
        pa.array([0, 1, -1, None]),
    ],
)
def test_metadata_limits_count_what_is_unscored(values):
    judgement = judged({"in:PUNSAFE": values})
    assert reasons(judgement) == [None, "over_limit", None, None]
    assert judgement.unscored == {"punsafe": 2}


def test_a_value_that_is_no_number_does_not_pass_a_limit():
    assert reasons(judged({"in:punsafe": ["NSFW", "0.1"]})) == ["not_a_number", None]


def test_a_float32_at_the_limit_is_at_the_limit():
    judgement = judged({"in:x": pa.array([0.7, 0.69], pa.float32())}, {"metadata": {"minimums": {"x": 0.7}}})
    assert reasons(judgement) == [None, "under_minimum"]


def test_minus_one_is_unscored_only_in_the_columns_that_use_it_so():
    columns, minimums = {"in:x": [-1.0, 1], "in:image_nsfw": [0.1, -1]}, {"x": 0, "image_nsfw": 0}
    judgement = judged(columns, {"metadata": {"minimums": minimums}})
    assert (reasons(judgement), judgement.unscored) == (["under_minimum", None], {"image_nsfw": 1, "x": 0})
    assert reasons(judged(columns, {"metadata": {"minimums": {"x": 0}, "unscored": ["X"]}})) == [None, None]


def test_size_rules():
    judgement = judged({"width": [200, 199, 600, 601], "height": [200, 500, 200, 200]})
    assert reasons(judgement) == [None, "too_small", None, "too_elongated"]
    assert judgement.drops[judgement.dropped_by[1]].detail(1) == "The image is 199 x 500; the least side is 200."


STORED = {"uri": "/data/0.tar", "width": 128, "height": 96, "in:status": "success", "in:width": 128, "in:height": 96}
STORED |= {"in:original_width": 640, "in:original_height": 480}
LISTED = {"uri": "/a.jpg", "width": 256, "height": 256, "in:original_width": 90, "in:original_height": 120}
OURS = STORED | {"in:rescued": False}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (STORED, None),
        (STORED | {"uri": None}, None),
        (STORED | {"width": 96, "height": 128}, None),
        (STORED | {"in:original_height": 210}, "too_elongated"),
        (
            STORED | {"width": 256, "height": 256, "in:width": 256, "in:height": 256, "in:original_width": 9},
            "too_small",
        ),
        (STORED | {"uri": "https://example.org/a.jpg"}, "too_small"),
        (STORED | {"width": 1, "height": 1}, "too_small"),
        (STORED | {"in:status": None}, "too_small"),
        (STORED | {"in:status": 200}, "too_small"),
        (LISTED, "too_small"),
        (LISTED | {"in:original_width": 900, "in:original_height": 250}, "too_elongated"),
        (LISTED | {"in:original_width": 900, "in:original_height": 900, "width": 1, "height": 1}, "too_small"),
        (LISTED | {"uri": "https://example.org/a.jpg"}, None),
        (LISTED | {"height": 300}, None),
        (OURS, "too_small"),
        (OURS | {"in:input_width": 256, "in:input_height": 256}, "too_small"),
        (OURS | {"in:input_width": 128, "in:input_height": 96}, None),
    ],
)
def test_the_original_size_counts_only_for_the_file_that_img2dataset_stored(row, reason):
    columns = {name: pa.array([value], pa.string() if value is None else None) for name, value in row.items()}
    assert reasons(judged(columns)) == [reason]


def test_keep_top_is_a_fraction_of_the_rows_that_the_stage_judges():
    columns = {"clip_score": [n / 100 for n in range(20)], "width": [300] * 10 + [10] * 10, "height": [300] * 20}
    judgement = judged(columns, {"clip": {"keep_top": 0.3}})
    assert reasons(judgement) == ["mismatch"] * 7 + [None] * 3 + ["too_small"] * 10
    assert judgement.cutoffs["clip"] == 0.07
    assert "mismatch" not in reasons(judged(columns, {"clip": {"keep_top": 0.3}}, whole=False))


def test_a_value_and_a_fraction_together_both_apply():
    scores = {"clip_score": [0.1, 0.2, 0.3, 0.4]}
    assert judged(scores, {"clip": {"min_score": 0.35, "keep_top": 0.5}}).cutoffs["clip"] == 0.35
    assert judged(scores, {"clip": {"min_score": 0.15, "keep_top": 0.5}}).cutoffs["clip"] == 0.3


def test_safety_keeps_the_lowest_scores():
    scores = {"safety_score": [0.1, 0.5, 0.6, 0.2]}
    assert reasons(judged(scores, {"safety": {"model": "m"}})) == [None, None, "flagged", None]
    assert reasons(judged(scores, {"safety": {"model": "m", "keep_top": 0.5}})) == [None, "flagged", "flagged", None]

"""A program's own filters."""

import json
import tarfile

import numpy as np
import pyarrow as pa
import pytest

import pairsieve
from pairsieve.errors import Conflict, Forbidden, InvalidInput, JobFailed
from tests.harness import NO_MODELS, pairs, picture, run, verdicts_in, write_manifest

WIDTHS = [240, 300, 360, 2400]


@pytest.fixture
def manifest(tmp_path):
    rows = [
        row | {"image": picture(n, (WIDTHS[n], max(240, WIDTHS[n] // 2))), "stars": n} for n, row in enumerate(pairs(4))
    ]
    return write_manifest(tmp_path / "source", rows)


@pytest.fixture
def curate(manifest, tmp_path):
    return lambda *stages, recipe=NO_MODELS: pairsieve.curate(manifest, tmp_path / "out", recipe, stages=stages)


def column(result, name):
    return result.verdicts[name].to_pylist()


def widths(batch):
    return [image.width for image in batch.images]


@pytest.mark.parametrize(
    ("limits", "reasons"),
    [
        ({"min": 300}, ["under_minimum", None, None, None]),
        ({"min": 300, "max": 360}, ["under_minimum", None, None, "over_maximum"]),
        ({"keep_top": 0.5}, ["under_minimum", "under_minimum", None, None]),
        ({}, [None] * 4),
    ],
)
def test_a_score_is_cut_and_shown(curate, tmp_path, limits, reasons):
    result = curate(pairsieve.Filter("wide", widths, **limits))
    assert (column(result, "wide_score"), column(result, "reason")) == (WIDTHS, reasons)
    assert column(result, "stage") == [reason and "wide" for reason in reasons]
    assert [stage.stage for stage in result.report.funnel][-2:] == ["wide", "dedup"]
    assert 'id="wide_score"' in (tmp_path / "out/report.html").read_text()
    with tarfile.open(tmp_path / "out/shards/00000.tar") as shard:
        assert json.load(shard.extractfile("k2.json"))["wide_score"] == 360


def test_flags_columns_captions_and_a_missing_score(curate):
    starred = pairsieve.Filter("starred", lambda batch: np.array(batch.column("stars")) > 0)
    said = pairsieve.Filter("said", lambda batch: [None if "1" in text else 1 for text in batch.captions], min=0)
    result = curate(starred, said, recipe={"preset": "caption-hygiene"})
    assert column(result, "reason") == ["refused", "not_a_number", None, None]
    assert column(result, "said_score")[0] is None


def test_embeddings_are_those_that_are_exported(curate, tmp_path):
    first = pairsieve.Filter("first", lambda batch: batch.embeddings[:, 0])
    result = curate(first)
    result.revise(tmp_path / "exported", {"export": {"embeddings": True}})
    assert column(result, "first_score") == np.load(tmp_path / "exported/shards/00000.npy")[:, 0].tolist()


def test_only_a_changed_function_or_version_is_called_again(curate, tmp_path):
    seen = []

    def scaled(factor, **options):
        def score(batch):
            seen.extend(batch.column("key"))
            return [factor * stars for stars in batch.column("stars")]

        return pairsieve.Filter("stars", score, **options)

    result = curate(scaled(1, min=1))
    assert (result.revise(tmp_path / "recipe", {"stars": {"min": 2}}).report.kept, len(seen)) == (2, 4)
    assert (result.revise(tmp_path / "filter", stages=[scaled(1, min=3)]).report.kept, len(seen)) == (1, 4)
    assert (result.revise(tmp_path / "changed", stages=[scaled(3, min=3)]).report.kept, len(seen)) == (3, 8)
    assert (result.revise(tmp_path / "version", stages=[scaled(1, min=1, version=2)]).report.kept, len(seen)) == (3, 12)


def test_without_its_function_a_run_is_cut_again_but_gets_no_new_score(curate, tmp_path):
    curate(pairsieve.Filter("wide", widths, min=1), recipe=NO_MODELS | {"size": {"max_aspect": 1.9}})
    run("revise", tmp_path / "out", "--out", tmp_path / "cut", "--set", "wide.min=360")
    assert [one["stage"] for one in verdicts_in(tmp_path / "cut")] == ["wide", "wide", None, "size"]
    done = run("revise", tmp_path / "out", "--out", tmp_path / "more", "--set", "size.max_aspect=3", code=1)
    assert "The filter 'wide' has to score more pairs" in done.stderr


def test_the_copy_that_stays_has_passed_the_filter(tmp_path):
    rows = [row | {"image": picture(1)} for row in pairs(2)]
    second = pairsieve.Filter("second", lambda batch: [key == "k1" for key in batch.column("key")])
    result = pairsieve.curate(write_manifest(tmp_path, rows), tmp_path / "out", NO_MODELS, stages=[second])
    assert column(result, "stage") == ["second", None]


def inverse(batch):
    return [1 / stars for stars in batch.column("stars")]


def test_an_error_fails_the_job_and_the_mended_filter_resumes_it(curate):
    with pytest.raises(JobFailed, match=r"(?s)The filter 'rare' failed.*Traceback.*1 / stars.*ZeroDivisionError"):
        curate(pairsieve.Filter("rare", inverse, min=0.4))
    assert curate(pairsieve.Filter("rare", lambda batch: [1] * len(batch), min=0.4)).report.kept == 4
    with pytest.raises(Conflict, match="another source or recipe"):
        curate(pairsieve.Filter("rare", lambda batch: [0] * len(batch), min=0.4))


def test_an_error_costs_one_row_if_the_filter_says_so(curate):
    result = curate(pairsieve.Filter("rare", inverse, on_error="drop"))
    assert column(result, "detail") == ["The filter raised ZeroDivisionError: division by zero", None, None, None]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda batch: 1.0, "must return a number, or True or False, for each"),
        (lambda batch: [1] * (len(batch) + 1), "must return a number"),
        (lambda batch: batch.captions, "must return a number"),
        (lambda batch: batch.column("star"), "no column 'star'. Did you mean 'stars'"),
    ],
)
def test_a_mistake_is_named(curate, function, message):
    with pytest.raises(JobFailed, match=message):
        curate(pairsieve.Filter("wrong", function, min=0, on_error="drop"))


@pytest.mark.parametrize(
    ("name", "options"), [("clip", {}), ("My filter", {}), ("a", {"keep_top": 30}), ("a", {"min": 2, "max": 1})]
)
def test_a_filter_that_cannot_work_is_refused_as_it_is_made(name, options):
    with pytest.raises(InvalidInput):
        pairsieve.Filter(name, widths, **options)


def test_a_request_cannot_name_a_programs_filter(service):
    with pytest.raises(Forbidden, match="only as an installed package"):
        service.client.submit(pairs(1), NO_MODELS | {"wide": {"function": "0123456789abcdef", "min": 1}})


@pytest.mark.parametrize(
    "shaped",
    [
        lambda flags: np.array(flags)[:, None],
        lambda flags: list(map(np.array, flags)),
        iter,
        pa.array,
        lambda flags: [flag or None for flag in flags],
    ],
    ids=["column", "list of arrays", "generator", "arrow", "none for no"],
)
def test_flags_drop_in_any_shape(curate, tmp_path, shaped):
    result = curate(pairsieve.Filter("starred", lambda batch: shaped([n > 1 for n in batch.column("stars")])))
    assert column(result, "reason") == ["refused", "refused", None, None]
    assert 'id="starred_score"' not in (tmp_path / "out/report.html").read_text()


def test_the_largest_floats_are_scores_too(curate):
    huge = pairsieve.Filter("huge", lambda batch: [(n - 1.5) * 1e308 for n in batch.column("stars")], min=0)
    assert curate(huge).report.kept == 2


def test_a_changed_model_is_loaded_again_whatever_function_a_copied_recipe_names(curate, tmp_path):
    weight = 1
    weighed = pairsieve.Filter("weighed", lambda batch: [batch.model] * len(batch), model=lambda: weight)
    result, weight = curate(weighed), 2
    assert column(result.revise(tmp_path / "two", result.report.recipe, stages=[weighed]), "weighed_score") == [2] * 4


def test_pairs_that_raised_are_tried_again_on_request(curate, tmp_path):
    def flaky(batch):
        for key in batch.column("key"):
            yield key != "k1" or bool((tmp_path / "back").read_text())

    result = curate(pairsieve.Filter("flaky", flaky, on_error="drop"))
    (tmp_path / "back").write_text("yes")
    assert (result.report.kept, result.revise(tmp_path / "again", retry_failed=True).report.kept) == (3, 4)


def test_another_order_is_another_run(curate):
    stages = [pairsieve.Filter(name, widths, keep_top=0.5) for name in "ab"]
    curate(*stages)
    with pytest.raises(Conflict):
        curate(*stages[::-1])

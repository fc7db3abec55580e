"""The default recipe, with real models, on the example scrape."""

import base64
import json
from random import Random

import pytest
import webdataset

from benchmarks.awkward import chart
from benchmarks.junk import encode
from tests.harness import EXAMPLES, OFF, flags, run, verdicts_in

MANIFEST = EXAMPLES / "manifest.jsonl"
CAT = {"image": EXAMPLES / "photos/images/cat.jpg", "caption": "A tabby cat"}
SCORES = ["clip_score", "aesthetic_score"]


@pytest.fixture(scope="module")
def verdicts(service, example_job):
    return service.verdicts(example_job)


def test_every_kind_of_junk_goes_at_its_own_stage(verdicts):
    truth = {row["key"]: row for row in map(json.loads, (EXAMPLES / "truth.jsonl").read_text().splitlines())}
    stage_of = {
        "broken": "load",
        "foreign": "language",
        "degraded": "aesthetic",
        "mismatch": "clip",
        "unsafe": "metadata",
    }
    assert [verdict["row"] for verdict in verdicts] == list(range(len(MANIFEST.read_text().splitlines())))
    assert verdicts[-1]["stage"] == "read"
    for verdict in verdicts[:-1]:
        row = truth[verdict["key"]]
        assert verdict["stage"] == stage_of.get(row["kind"], verdict["stage"]), (row, verdict)
        if verdict["duplicate_of"]:
            assert truth[verdict["duplicate_of"]]["photo"] == row["photo"]
    kept = sorted(truth[verdict["key"]]["photo"] for verdict in verdicts if verdict["kept"])
    assert kept == sorted(path.name for path in (EXAMPLES / "photos/images").iterdir())


def test_lazy_captions_are_rescued_and_broken_text_is_repaired(verdicts):
    rescued = [verdict for verdict in verdicts if verdict["rescued"]]
    assert [verdict["caption"] for verdict in rescued] == ["IMG_2043.JPG", "Click here to enlarge"]
    for verdict in rescued:
        assert verdict["kept"] and verdict["clip_score"] is None and verdict["synthetic_clip_score"] >= 0.04
        assert verdict["text"] == verdict["synthetic_caption"]
    (repaired,) = [verdict for verdict in verdicts if "Ã©" in (verdict["raw_caption"] or "")]
    assert repaired["caption"].startswith("A café’s espresso on a red saucer & a spoon")


def test_an_uncaptioned_chart_is_dropped_without_loading_the_captioner(service):
    job = service.curate([{"image": encode(chart(None, Random(0))), "caption": "IMG_1.JPG"}, CAT], {})
    verdict = service.verdicts(job)[0]
    assert (verdict["reason"], verdict["synthetic_caption"]) == ("no_usable_caption", None)
    assert f"{verdict['kind']} (recaption.kinds)" in verdict["detail"]
    assert [model.name for model in service.client.report(job).models] == ["timm/ViT-B-16-SigLIP2"]


def test_the_funnel_adds_up(service, example_job, verdicts):
    report, left = service.client.report(example_job), len(verdicts)
    for stage in report.funnel:
        assert stage.input == left
        assert stage.dropped == sum(stage.reasons.values()) == sum(v["stage"] == stage.stage for v in verdicts)
        left -= stage.dropped
        assert stage.output == left
    assert left == report.kept == example_job.kept
    assert {model.name: len(model.revision) for model in report.models} == {
        "timm/ViT-B-16-SigLIP2": 40,
        "HuggingFaceTB/SmolVLM-500M-Instruct": 40,
    }
    statuses = {check.name: check.status for check in report.checks}
    assert (statuses["no_empty_captions"], statuses["safety_screen"]) == ("passed", "passed")


def test_webdataset_reads_back_exactly_the_kept_pairs(service, example_job, verdicts):
    shard = service.folder(example_job) / "shards/00000.tar"
    samples = {sample["__key__"]: sample for sample in webdataset.WebDataset(str(shard), shardshuffle=False)}
    kept = {verdict["key"]: verdict for verdict in verdicts if verdict["kept"]}
    assert samples.keys() == kept.keys()
    for key, sample in samples.items():
        assert sample["txt"].decode() == kept[key]["text"]
        assert json.loads(sample["json"])["caption"] == kept[key]["caption"]


def test_scoring_one_pair_gives_the_jobs_scores(service, example_job, verdicts):
    for verdict in [v for v in verdicts if v["clip_score"] is not None and v["stage"] != "dedup"][:4]:
        score = service.client.score(EXAMPLES / f"images/{verdict['key']}.jpg", verdict["raw_caption"], job=example_job)
        assert (score.kept, score.reason, score.detail) == (verdict["kept"], verdict["reason"], verdict["detail"])
        assert [getattr(score, name) for name in SCORES] == pytest.approx([verdict[name] for name in SCORES], abs=1e-6)
        assert score.undecided == ["dedup"]


def test_scoring_gives_every_score_though_an_early_rule_fails(service):
    image = (EXAMPLES / "photos/images/cat.jpg").read_bytes()
    score = service.http.post("/v1/score", files={"image": image}, data={"caption": "IMG_1.JPG"}).json()
    assert (score["stage"], score["reason"], score["synthetic_caption"]) == ("caption", "file_name", None)
    assert score["clip_score"] < 0.1 and 0 < score["aesthetic_score"] < 10 and score["kind"] == "photo"
    assert score["undecided"] == ["dedup", "recaption"]

    body = {"image": base64.b64encode(image).decode(), "caption": "IMG_1.JPG", "recaption": True}
    score = service.http.post("/v1/score", json=body).json()
    assert score["kept"] and score["rescued"] and "cat" in score["text"]


def test_workers_and_chunks_do_not_change_the_verdicts(service, example_job, tmp_path):
    recipe = {"recaption": OFF}
    run("curate", MANIFEST, "--out", tmp_path / "out", *flags(recipe), workers=2, chunk_size=4)
    assert verdicts_in(tmp_path / "out") == service.verdicts(service.curate(MANIFEST, recipe))

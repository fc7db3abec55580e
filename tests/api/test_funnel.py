"""A drop belongs to the stage that made it, whatever else the recipe measures."""

from tests.harness import NO_MODELS, pairs, picture

WITH_EMBEDDINGS = NO_MODELS | {"export": {"embeddings": True}}


def test_exporting_embeddings_leaves_every_kind_of_copy_to_dedup(service):
    rows = pairs(3)
    rows += [rows[0] | {"key": "copy"}, rows[1] | {"key": "repeat", "image": picture(9)}]
    rows += [{"key": word, "image": picture(10), "caption": word} for word in ("violin", "glacier", "sandwich")]
    dedup = {"method": "exact", "max_caption_repeats": 1, "placeholder_captions": 3}
    job = service.curate(rows, WITH_EMBEDDINGS | {"dedup": dedup})
    assert [verdict["stage"] for verdict in service.verdicts(job)] == [None] * 3 + ["dedup"] * 5
    last = service.client.report(job).funnel[-1]
    assert (last.stage, last.input, last.output, job.kept) == ("dedup", 8, 3, 3)
    assert last.reasons == {"placeholder": 3, "exact_copy": 1, "repeated_caption": 1}


def test_a_copy_in_a_collection_goes_at_dedup_in_a_job_and_for_one_pair(service):
    (row,) = pairs(1)
    service.curate([row], WITH_EMBEDDINGS, collection="exported")
    recipe = WITH_EMBEDDINGS | {"dedup": {"method": "exact", "against": ["exported"]}}
    (verdict,) = service.verdicts(service.curate([row], recipe))
    score = service.client.score(row["image"], row["caption"], recipe)
    assert (verdict["stage"], verdict["reason"]) == (score.stage, score.reason) == ("dedup", "in_collection")

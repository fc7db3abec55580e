from io import BytesIO

import pytest
from PIL import Image, ImageOps

from pairsieve.errors import Conflict, NotFound
from tests.harness import EXAMPLES, NO_MODELS, OFF, pairs, picture, wait_for
from tests.image_server import ImageServer

RECIPE = NO_MODELS | {"dedup": {"method": "exact", "use_embeddings": False}}


def size_of(service, name):
    return {info.name: info.pairs for info in service.client.collections()}.get(name, 0)


def test_a_later_job_is_deduplicated_against_an_earlier_one_until_that_is_deleted(service):
    first = service.curate(pairs(3), RECIPE, collection="later")
    second = service.curate([{**row, "key": f"again-{row['key']}"} for row in pairs(3, 2)], RECIPE, collection="later")
    copy = service.verdicts(second)[0]
    assert (copy["reason"], copy["duplicate_of"], copy["duplicate_of_job"]) == ("in_collection", "k2", first.id)
    assert (second.kept, size_of(service, "later")) == (2, 5)
    assert service.client.delete(first).relied_on_by == [second.id]
    assert size_of(service, "later") == 2
    assert service.client.wait(service.client.revise(second)).kept == size_of(service, "later") == 3


def test_jobs_at_once_never_both_keep_an_image(service):
    jobs = [service.client.submit(pairs(6, start), RECIPE, collection="together") for start in range(5)]
    kept = [verdict.key for job in jobs for verdict in service.client.verdicts(service.client.wait(job), kept=True)]
    assert sorted(kept) == [f"k{n}" for n in range(10)]
    assert size_of(service, "together") == 10


def test_a_revision_replaces_its_parents_members(service):
    first = service.curate(
        [*pairs(2), {"image": picture(9, (210, 210)), "caption": "A smaller soft pattern"}],
        RECIPE,
        collection="revised",
    )
    revision = service.client.wait(service.client.revise(first, {"size": {"min_side": 215}}))
    assert (first.kept, revision.kept, size_of(service, "revised")) == (3, 2, 2)
    emptied = service.client.wait(service.client.revise(first, {"size": {"min_side": 5000}}))
    assert (emptied.kept, size_of(service, "revised")) == (0, 2)


def test_a_job_takes_the_place_of_the_one_that_it_replaces_until_it_is_deleted(service):
    first = service.curate(pairs(3), RECIPE, collection="replaced")
    emptied = service.curate(pairs(2), RECIPE | {"size": {"min_side": 5000}}, collection="replaced", replaces=first.id)
    assert (emptied.kept, size_of(service, "replaced")) == (0, 3)
    second = service.curate(pairs(2), RECIPE, collection="replaced", replaces=first.id)
    assert (second.kept, size_of(service, "replaced")) == (2, 2)
    third = service.curate(pairs(1), RECIPE, collection="replaced", replaces=second.id)
    service.client.delete(second)
    assert size_of(service, "replaced") == 1
    service.client.delete(third)
    assert size_of(service, "replaced") == 3


def test_a_cancelled_job_leaves_nothing(service):
    with ImageServer({"0.jpg": picture(0)}) as web:
        job = service.client.submit([{**pairs(1)[0], "image": web.url("held/0.jpg")}], RECIPE, collection="cancelled")
        wait_for(lambda: web.hits)
        service.client.cancel(job)
        web.release()
        assert size_of(service, "cancelled") == 0
        assert service.curate(pairs(1), RECIPE, collection="cancelled").kept == 1


def test_an_indexed_evaluation_set_is_kept_out_and_answers_for_one_pair(service):
    photos = EXAMPLES / "photos/images"
    index = service.curate([{"key": "eval", "image": photos / "cat.jpg"}], {"preset": "index"}, collection="evaluation")
    mirrored = BytesIO()
    ImageOps.mirror(Image.open(photos / "cat.jpg")).save(mirrored, "JPEG")
    recipe = {"dedup": {"against": ["evaluation"]}, "recaption": OFF}
    rows = [
        {"image": mirrored.getvalue(), "caption": "A tabby cat up close"},
        {"image": photos / "coffee.jpg", "caption": "A cup of coffee"},
    ]
    assert [verdict["duplicate_of"] for verdict in service.verdicts(service.curate(rows, recipe))] == ["eval", None]
    assert size_of(service, "evaluation") == 1
    score = service.client.score(mirrored.getvalue(), "A tabby cat up close", recipe)
    assert (score.kept, score.duplicate_of, score.duplicate_of_job) == (False, "eval", index.id)
    assert service.client.score(photos / "coffee.jpg", "A cup of coffee", recipe).kept

    other_model = {"preset": "dhash-clip", "dedup": {"method": "pixels"}}
    with pytest.raises(Conflict, match="holds embeddings of ViT-B-16-SigLIP"):
        service.client.submit(rows, other_model, collection="evaluation")
    with pytest.raises(NotFound, match="Did you mean 'evaluation'"):
        service.client.submit(rows, {"dedup": {"against": ["evalution"]}})

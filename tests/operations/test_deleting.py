"""DELETE at awkward moments."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from pairsieve.errors import Conflict, NotFound
from pairsieve.jobs.inheritance import inherit
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.redis.store import JobStore
from pairsieve.jobs.spec import Parent
from pairsieve.storage.folder import Folder
from tests.harness import NO_MODELS, pairs, picture
from tests.image_server import ImageServer


def test_a_revision_owns_its_files_once_it_is_accepted(cluster):
    client = cluster.api.client
    with ImageServer({str(seed): picture(seed) for seed in range(20)}) as web:
        rows = [row | {"image": web.url(f"files/{seed}")} for seed, row in enumerate(pairs(20))]
        parent = cluster.wait(cluster.submit(rows, NO_MODELS | {"size": {"min_side": 230}}))
    cluster.kill_worker()
    revision = client.revise(parent, {"size": {"min_side": 100}})
    client.delete(parent)
    cluster.repair()
    assert (parent.kept, cluster.wait(revision).kept) == (0, 20)
    assert client.report(revision).revision.newly_kept == {"size": 20}


def test_a_revision_of_a_parent_that_is_being_deleted_is_refused(cluster, manifest, tmp_path):
    parent = cluster.wait(cluster.submit(manifest))
    home = cluster.home(parent)
    spec = Ledger(Folder.at(home)).spec.model_copy(update={"parent": Parent(id=parent.id, folder=str(home))})
    revision = Ledger(Folder.at(tmp_path))
    with pytest.raises(Conflict, match="was deleted or replaced"):
        inherit(spec, revision, checkpoint=Ledger(Folder.at(home)).forget_spec)
    assert not revision.has_inherited


@pytest.mark.parametrize("moment", ["forget_end", "read_end"])
def test_a_delete_in_the_middle_of_a_resume_or_recovery_leaves_no_job(cluster, manifest, monkeypatch, moment):
    cluster.kill_worker()
    job, store = cluster.submit(manifest), JobStore(cluster.redis_url, Folder.at(cluster.data))
    cluster.api.client.cancel(job)

    def delete_now(ledger):
        assert ledger.spec.id == job.id
        cluster.api.client.delete(job)

    monkeypatch.setattr(Ledger, moment, delete_now)
    with suppress(NotFound):
        (store.resume if moment == "forget_end" else store.recover)(job.id)
    assert job.id not in [listed.id for listed in cluster.api.client.jobs()]
    assert not cluster.redis.keys(f"pairsieve:job:{job.id}*")
    assert not cluster.home(job).exists()


def test_a_delete_that_races_a_resume_or_cancel_leaves_no_job(cluster, manifest):
    cluster.kill_worker()
    http, jobs = cluster.api.http, [cluster.submit(manifest) for _ in range(20)]
    with ThreadPoolExecutor(3) as threads:
        for job in jobs:
            cluster.api.client.cancel(job)
            path = f"/v1/jobs/{job.id}"
            calls = [("POST", f"{path}/resume"), ("DELETE", path), ("POST", f"{path}/cancel")]
            resumed, deleted, cancelled = threads.map(lambda call: http.request(*call).status_code, calls)
            assert (resumed in (202, 404), deleted, cancelled in (200, 404, 409)) == (True, 200, True)
    assert not {job.id for job in jobs} & {listed.id for listed in cluster.api.client.jobs()}
    assert not [job for job in jobs if cluster.home(job).exists()]

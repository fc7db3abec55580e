"""Of the jobs in one collection, one at a time decides and exports. The tests do the workers' part."""

from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import pytest

from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.redis.board import READING
from pairsieve.jobs.redis.presence import WorkerInfo
from pairsieve.jobs.redis.store import JobStore
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import Recipe
from pairsieve.storage.folder import Folder
from tests.harness import redis_server


@pytest.fixture
def store(tmp_path):
    with redis_server(tmp_path) as (url, _):
        yield JobStore(url, Folder.at(tmp_path))


def measured(store, job, collection):
    named = {"id": job, "lineage": job, "collection": collection, "source": "", "created_at": datetime.now(UTC)}
    store.start(JobSpec(**named, changes={}, recipe=Recipe(), access=Access(), limits=Limits()), store.home(job))
    store.board.advance(job, "plan", set={"then": "decide"}, done=True)


def deciding(store):
    return [job for job in store.board.active() if store.redis.hexists(f"pairsieve:job:{job}:sent", "decide")]


@pytest.mark.parametrize("state", ["succeeded", "failed", "cancelled"])
def test_the_next_job_decides_as_soon_as_the_first_has_ended(store, state):
    for job, collection in {"a": "one", "b": "one", "c": "one", "d": "other", "e": None}.items():
        measured(store, job, collection)
    assert deciding(store) == ["a", "d", "e"]
    store.board.presence.announce(WorkerInfo(name="worker", threads=1, loading=None))
    assert store.get("b").message == "Waiting for job a to join the collection."
    store.end("a", state)
    assert deciding(store) == ["b", "d", "e"]
    assert store.get("b").message is None


def test_a_late_task_that_tidies_up_does_not_end_a_resumed_job(store, monkeypatch):
    measured(store, "a", None)
    store.cancel("a")
    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(Ledger, "remove_scratch", lambda _: wait([thread.submit(store.resume, "a")], 0.5))
        store.tidy("a")
    store.tidy("a")
    store.recover("a")
    assert (store.get("a").state, store.ledger("a").read_end()) == ("queued", None)


def test_nobody_waits_for_another_jobs_captions(store):
    measured(store, "a", "one")
    measured(store, "b", "one")
    store.board.advance("a", "decide", add=["recaption:0:token"], set={"then": "decide:token"}, done=True)
    store.board.sweep(1)
    assert deciding(store) == ["b"]


def test_files_are_read_beside_a_backlog_of_chunks_and_jobs_share_the_readers(store):
    board = store.board
    board.presence.announce(WorkerInfo(name="one", threads=3))
    for job, readers in {"a": 4, "b": 2}.items():
        measured(store, job, None)
        board.advance(job, add=[*(f"measure:{chunk}" for chunk in range(20)), "plan:files:1"], set={READING: 1})
        sent = store.redis.hkeys(f"pairsieve:job:{job}:sent")
        assert (b"plan:files:1" in sent, len(sent), board.files_at_once()) == (True, 3 + 3 + 1, readers)

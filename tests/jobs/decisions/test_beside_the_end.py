import os

from pairsieve.jobs.decisions import waiting
from pairsieve.jobs.decisions.choice import Choice
from pairsieve.jobs.ledger import Ledger
from pairsieve.storage.folder import Folder


def test_a_decision_that_is_written_while_the_job_tidies_up_is_stored(tmp_path, monkeypatch):
    ledger = Ledger(Folder.at(tmp_path))
    monkeypatch.setattr(os, "fsync", lambda _: ledger.remove_scratch())
    waiting.add(ledger, {0: Choice("drop")})
    assert waiting.waiting(ledger) == {0: Choice("drop")}

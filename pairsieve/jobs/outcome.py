"""What a succeeded job's record says of its results."""

from collections import Counter
from typing import Any

import pyarrow.compute as pc

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.verdict_batches import stored_batches


def outcome(ledger: Ledger) -> dict[str, Any]:
    """Fields of a `Job`."""
    report, relies_on = ledger.read_report(), Counter[str]()
    if report.dedup and report.dedup.in_collections:
        for batch in stored_batches(ledger.out)(["reason", "duplicate_of_job"]):
            holders = batch["duplicate_of_job"].filter(pc.equal(batch["reason"], "in_collection"))
            relies_on.update({holder["values"]: holder["counts"] for holder in holders.value_counts().to_pylist()})
    failed_checks = [check.message for check in report.errors]
    return {"input": report.input, "kept": report.kept, "failed_checks": failed_checks, "relies_on": dict(relies_on)}

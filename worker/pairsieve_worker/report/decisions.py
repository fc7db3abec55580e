"""What the report says of a job's decisions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from pairsieve.jobs.decisions.applied import unheeded
from pairsieve.jobs.ledger import Ledger
from pairsieve.schema.decisions import COPY_OF_DROPPED
from pairsieve.schema.report import Check
from pairsieve_worker.engine.decided import ACTION, decided
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.stages.metadata.limits import flagged_unsafe

_NAMED = 5
_NOT_KEPT = "Pairs that cannot be kept, as their verdicts explain"
Named = dict[str, list[tuple[int, str]]]  # for each fault, the rows that have it, with their keys


def decision_counts(judgement: Judgement, verdicts: pa.Table) -> Counter[str]:
    """The fields of `DecisionFigures`."""
    if ACTION not in judgement.sheet:
        return Counter()
    keeps = decided(judgement.sheet, "keep")
    rows = {
        "kept": keeps & judgement.alive,
        "overruled": judgement.overruled,
        "not_kept": keeps & ~judgement.alive,
        "dropped": decided(judgement.sheet, "drop"),
        "copies": Sheet(verdicts).equals("reason", COPY_OF_DROPPED),
        "edited": judgement.edited,
    }
    return Counter({name: int(some.sum()) for name, some in rows.items()})


def named_pairs(judgement: Judgement, verdicts: pa.Table) -> Named:
    if ACTION not in (sheet := judgement.sheet):
        return {}
    # Whoever kept these may have seen only an earlier stage's verdict, and no picture.
    unsafe, overruled = sheet.numbers("safety_score") > judgement.cutoffs.get("safety", np.inf), judgement.overruled
    faults = {
        _NOT_KEPT: decided(sheet, "keep") & ~judgement.alive,
        "Kept by a decision, though the safety stage flags them": overruled & unsafe,
        "Kept by a decision, though an NSFW column flags them": overruled & flagged_unsafe(judgement),
        "Kept by a decision, with no caption": overruled & sheet.equals("flaw", "missing") & _lacks_new(verdicts),
    }
    pairs = verdicts.select(["row", "key"])
    return {
        fault: [(pair["row"], repr(pair["key"][:80])) for pair in pairs.filter(rows).to_pylist()]
        for fault, rows in faults.items()
    }


def decision_checks(ledger: Ledger, named: Named) -> Iterator[Check]:
    if not ledger.spec.decisions:
        return
    keys, left = {fault: [key for _, key in sorted(pairs)] for fault, pairs in named.items()}, unheeded(ledger)
    faults = {
        "Decisions that name no pair of this job": left.unknown,
        "Captions that are not the pair's, and were passed over since caption_edited is not true": left.unmarked,
        _NOT_KEPT: keys.pop(_NOT_KEPT, []),
    }
    yield _check("decisions_applied", faults, "Every decision was applied.")
    yield _check("kept_by_decision", keys, "No pair that a decision keeps is flagged as unsafe or has no caption.")


def _lacks_new(verdicts: pa.Table) -> np.ndarray:
    sheet = Sheet(verdicts)
    return np.asarray(~sheet.present("synthetic_caption") | sheet.present("synthetic_refusal"))


def _check(name: str, faults: Mapping[str, Sequence[str]], otherwise: str) -> Check:
    message = " ".join(
        f"{fault}: {len(names):,} ({', '.join(names[:_NAMED])}{', ...' if names[_NAMED:] else ''})."
        for fault, names in faults.items()
        if names
    )
    return Check(name=name, severity="warning", status="failed" if message else "passed", message=message or otherwise)

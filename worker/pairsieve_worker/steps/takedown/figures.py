"""A finished job's verdicts and report, as they are without some rows' images."""

from collections import Counter

import numpy as np
import pyarrow as pa

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.removals import DETAIL
from pairsieve.jobs.verdict_batches import table_batches
from pairsieve.schema.removal import REMOVED, REMOVED_STAGE
from pairsieve.schema.report import Report
from pairsieve.storage.rewriting import blanked
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.report.checks import run_checks
from pairsieve_worker.report.selection import with_selection
from pairsieve_worker.steps.takedown import recounting

_VERDICT = {"kept": False, "stage": REMOVED_STAGE, "reason": REMOVED, "detail": DETAIL, "rescued": False}
_OF_DEDUP = {"exact": "exact_copy", "near": "near_copy", "in_collections": "in_collection"}


def verdicts_without(ledger: Ledger, verdicts: pa.Table, rows: np.ndarray) -> pa.Table:
    after = Sheet(blanked(verdicts, rows, _VERDICT, keep=("row", "key")))
    if "changed" in after and (before := ledger.read_parent_sides()) is not None:
        after.fill(rows, pa.table({"changed": before["kept"].take(rows)}))
    return after.table()


def report_without(ledger: Ledger, verdicts: pa.Table, rows: np.ndarray) -> Report:
    """Nothing is judged again, so the cut-offs and what `balance` saw stay as they were."""
    old, gone, after = ledger.read_report(), Sheet(verdicts.take(rows)), verdicts_without(ledger, verdicts, rows)
    funnel = recounting.funnel_without(old.funnel, gone)
    kept, report = funnel[-1].output, old.model_copy(deep=True)
    report.funnel, report.kept, report.retention_pct = funnel, kept, recounting.percent(kept, old.input)
    report.quality_score = round(0.8 * report.retention_pct, 2)
    report.captions = recounting.caption_figures(after, ledger.spec.recipe.export)
    for stage in (stage for stage in funnel if stage.stage == "dedup" and report.dedup):
        for name, reason in _OF_DEDUP.items():
            setattr(report.dedup, name, stage.reasons.get(reason, 0))
    if report.splits:
        lost = Counter(gone.column("split").to_pylist())
        report.splits.pairs = {name: count - lost[name] for name, count in report.splits.pairs.items()}
    if report.composition:
        report.composition = recounting.composition_without(report.composition, gone)
    if report.revision and (before := ledger.read_parent_sides()) is not None:
        report.revision.newly_kept = recounting.counted(before["stage"].filter(after["kept"]))
        report.revision.newly_dropped = recounting.counted(after["stage"].filter(before["kept"]))
    if report.decisions:
        report.decisions = recounting.decisions_without(report.decisions, gone)
    report.checks = run_checks(ledger.spec.recipe, funnel, table_batches(after))
    fresh = {check.name: check for check in with_selection(report, None, report.splits).checks}
    report.checks = [fresh.get(check.name, check) for check in old.checks]
    return report

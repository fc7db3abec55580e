"""What a sample says of the full run: how many pairs it keeps, in how long, and in how many bytes."""

import time

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.size_limits import RowLimit
from pairsieve.schema.estimate import Estimate
from pairsieve.schema.report import Report
from pairsieve_worker.report.estimate.caps import left_by_balance
from pairsieve_worker.report.estimate.duration import expected_duration
from pairsieve_worker.report.estimate.retention import COLUMNS, expected_retention
from pairsieve_worker.report.estimate.size import expected_bytes


def estimate(ledger: Ledger, report: Report, pace: dict[str, float], cores: int) -> Estimate | None:
    """`pace` is what `Task.note_pace` has noted. None unless the job is a sample."""
    spec, plan = ledger.spec, ledger.read_plan()
    if not (spec.sample and plan and plan.drawn_from and report.input):
        return None
    rows, per_row, balanced = plan.drawn_from, plan.drawn_from / report.input, 1.0
    if report.balance:
        passed = sum(stage.output for stage in report.funnel if stage.stage == "balance")
        balanced = left_by_balance(report.balance, spec.recipe.balance, passed, per_row)
    retention = expected_retention(ledger.out.read_table("verdicts.parquet", COLUMNS), rows, spec.recipe, balanced)
    kept = round(retention.share * rows)
    per_kept = kept / report.kept if report.kept else 1
    duration = expected_duration(spec, report, pace, time.time(), per_row, per_kept, cores)
    output_bytes, ledger_bytes = expected_bytes(ledger, per_row, per_kept)
    refusal = RowLimit.of(spec).refusal(rows)
    return Estimate(
        seed=spec.sample.seed,
        source_rows=rows,
        kept=kept,
        retention_pct=_percent(retention.share),
        interval_pct=(_percent(retention.low), _percent(retention.high)),
        floor_pct=None if retention.floor is None else _percent(retention.floor),
        seconds=duration.seconds and round(duration.seconds, 1),
        output_bytes=output_bytes,
        ledger_bytes=ledger_bytes,
        notes=[*([f"The full run would be refused. {refusal}"] if refusal else []), *retention.notes, *duration.notes],
    )


def _percent(share: float) -> float:
    return round(100 * share, 2)

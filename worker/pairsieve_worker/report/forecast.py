"""What the report's script needs to count the pairs that pass when several thresholds move together."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.verdict_batches import Batches
from pairsieve.recipe import Recipe
from pairsieve.schema import decisions
from pairsieve.schema.report import FunnelStage, Report
from pairsieve.web.scales import Scale, scales
from pairsieve_worker.report.judged import COLUMNS, exempt

_MOST_ROWS = 10_000  # of a larger job, a sample, which is within about 1% of the job's rows
_REPLACED_BY_A_LIMIT = {"refused", "unwanted_class"}


def forecast(recipe: Recipe, report: Report, batches: Batches, shown: list[dict[str, Any]]) -> dict[str, Any]:
    """`shown` are the page's thresholds. Each row tells the stage that dropped it, and where each limit would."""
    if not shown:
        return {}
    stops = {threshold["option"]: threshold["stops"] for threshold in shown}
    movable = {path: score for score in scales(recipe) if (path := f"{score.stage}.{score.option}") in stops}
    names = [stage.stage for stage in report.funnel]
    first = min(names.index(score.stage) for score in movable.values())

    def ends_of(verdicts: pa.Table) -> np.ndarray:
        return np.asarray(pc.index_in(verdicts["stage"], pa.array(names)).fill_null(len(names)).to_numpy())

    count, is_rescuing = 0, False
    for batch in batches(["stage", "rescued"]):
        count += int(np.count_nonzero(ends_of(batch) >= first))
        is_rescuing |= bool(pc.any(batch["rescued"]).as_py())
    columns = ["row", "duplicate_of_row", *COLUMNS, *(score.column for score in movable.values())]
    table = _sample((batch.filter(ends_of(batch) >= first) for batch in batches(columns)), count)
    rows, ends = table["row"].to_numpy(), ends_of(table)
    by_limit = np.any([_dropped_by(score, table) for score in movable.values()], axis=0)
    return {
        "is_sample": count > _MOST_ROWS,
        "stages": [_stage(stage, recipe, report, is_rescuing) for stage in report.funnel[first:]],
        "ends": (ends - first).tolist(),
        "by_limit": by_limit.astype(int).tolist(),
        "copies": _copies(table, rows),
        "limits": {
            path: {
                "ranks": _ranks(score, table, stops[path]),
                "is_set": recipe.option(score.stage, score.option) is not None or _keep_top(score, recipe) is not None,
                "keep_top": _keep_top(score, recipe),
                "is_rough": _is_rough(score, recipe, report, table.filter(ends > names.index(score.stage))),
            }
            for path, score in movable.items()
        },
    }


def _sample(batches: Iterable[pa.Table], count: int) -> pa.Table:
    """Of the `count` rows that they have together."""
    drawn = np.sort(np.random.default_rng(0).choice(count, min(count, _MOST_ROWS), replace=False))
    start, sample = 0, list[pa.Table]()
    for batch in batches:
        low, high = np.searchsorted(drawn, [start, start + len(batch)])
        sample = [pa.concat_tables([*sample, batch.take(drawn[low:high] - start)]).combine_chunks()]
        start += len(batch)
    return sample[0]


def _stage(stage: FunnelStage, recipe: Recipe, report: Report, is_rescuing: bool) -> dict[str, Any]:
    """A stage `compares` if one pair's fate there hangs on the others', or on an earlier stage's threshold."""
    is_shared = bool(report.collection or recipe.dedup.against)  # and other jobs may have joined since
    compares = {
        "dedup": is_shared or bool(stage.dropped),
        "balance": True,
        "recaption": is_rescuing or recipe.recaption.min_agreement is not None,
        "splits": bool(stage.dropped),
        decisions.STAGE: decisions.COPY_OF_DROPPED in stage.reasons,
    }
    return {"name": stage.stage, "input": stage.input, "output": stage.output, "compares": compares.get(stage.stage)}


def _keep_top(score: Scale, recipe: Recipe) -> float | None:
    """Where setting this limit would take it back."""
    return None if score.option == "max" else recipe.option(score.stage, "keep_top")


def _copies(table: pa.Table, rows: np.ndarray) -> list[list[int]]:
    """Each copy and the pair that it was dropped for, by their places in `rows`."""
    if "duplicate_of_row" not in table.column_names:
        return []
    originals = pc.index_in(table["duplicate_of_row"], pa.array(rows)).fill_null(-1).to_numpy()
    copies = np.flatnonzero(originals >= 0)
    return list(np.column_stack([copies, originals[copies]]).tolist())


def _dropped_by(score: Scale, table: pa.Table) -> np.ndarray:
    is_reason = pc.and_(pc.equal(table["stage"], score.stage), pc.equal(table["reason"], score.reason))
    return np.asarray(pc.and_(is_reason, pc.is_finite(table[score.column])).fill_null(False))


def _ranks(score: Scale, table: pa.Table, stops: list[float]) -> list[int]:
    """The first stop at which each row changes sides, or -1 where this limit does not judge it."""
    values = table[score.column].to_numpy()
    ranks = np.searchsorted(stops, values, side="right" if score.sign > 0 else "left")
    return list(np.where(np.isnan(values) | exempt(score, table), -1, ranks).tolist())


def _is_rough(score: Scale, recipe: Recipe, report: Report, passed: pa.Table) -> bool:
    """Whether moving this limit does more than cut its scores elsewhere."""
    reasons = {stage.stage: stage.reasons for stage in report.funnel}
    if score.stage == "recaption":  # a pair that it drops makes way for another
        return bool(reasons.get("dedup") or reasons.get("balance") or report.collection or recipe.dedup.against)
    if score.stage in recipe.filters:
        has_gaps = bool(pc.any(pc.is_nan(passed[score.column])).as_py())
        return has_gaps or bool(_REPLACED_BY_A_LIMIT & reasons[score.stage].keys())
    return bool(report.unscored.get(score.column))

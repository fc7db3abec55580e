"""The pairs that the page shows for each reason, as copies, and with changed captions."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.copies import Copies, Verdict, original_rows, rows_where
from pairsieve.jobs.ledger import Ledger
from pairsieve.schema.report import Report
from pairsieve.web.cards import read_verdicts
from pairsieve_worker.engine.decided import marked
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.report.samples import MOST_PICKED, Sampler, by_cause, spread

_MOST_REASONS = 48
_PER_REASON = 6
_ORIGINALS = 9
_COPIES_EACH = 3
_CAPTIONS = 8
_REPAIRS = 4
_CLUSTERS, _PER_CLUSTER = 6, 8
_COPY_REASONS = ["near_copy", "exact_copy"]
_OF_A_COPY = ["row", "key", "kept", "duplicate_of", "duplicate_of_row", "sha256", "phash"]


def kept_pairs(sampler: Sampler) -> list[int]:
    return sampler.groups(["kept"], lambda batch: {"kept": marked(batch, "kept")})["kept"].pick(MOST_PICKED)


def drops(report: Report, sampler: Sampler) -> list[dict[str, Any]]:
    """In funnel order. A stage with very many reasons does not crowd out the others'."""
    ranked = [(rank, stage.stage, reason) for stage in report.funnel for rank, reason in enumerate(stage.reasons)]
    shown = {(stage, reason) for _, stage, reason in sorted(ranked)[:_MOST_REASONS]}

    def find(batch: Sheet) -> dict[tuple[str, str], np.ndarray]:
        causes = by_cause(batch.column("stage"), batch.column("reason"), batch.present("stage"))
        return {cause: causes[cause] for cause in shown & causes.keys()}

    groups = sampler.groups(["stage", "reason"], find)
    return [
        {"stage": stage.stage, "reason": reason, "count": count, "rows": groups[stage.stage, reason].pick(_PER_REASON)}
        for stage in report.funnel
        for reason, count in stage.reasons.items()
        if stage.dropped and (stage.stage, reason) in shown
    ]


def copies(ledger: Ledger, report: Report, sampler: Sampler) -> list[dict[str, Any]]:
    """A kept row, then some of its copies. Near copies come first, since they are the ones that could be wrong."""
    if not any(reason in stage.reasons for stage in report.funnel for reason in _COPY_REASONS):
        return []
    kinds = sampler.groups(["reason"], lambda batch: {why: batch.equals("reason", why) for why in _COPY_REASONS})
    some = [row for reason in _COPY_REASONS for row in kinds[reason].pick(_ORIGINALS)]

    def verdicts(rows: list[int]) -> list[Verdict]:
        table = read_verdicts(ledger, report, np.unique(np.array(rows, int)), _OF_A_COPY)
        return sorted(table.to_pylist(), key=lambda verdict: rows.index(verdict["row"]))

    examples = verdicts(some)
    rows = [row for row in original_rows(ledger, examples) if row is not None]
    originals = [original for original in verdicts(rows) if original["kept"]][:_ORIGINALS]
    by_key: dict[int, np.ndarray] = {}
    if originals and all(copy["duplicate_of_row"] is None for copy in examples):  # an older job
        finder = Copies(ledger, ledger)
        by_key = {original["row"]: finder.of(original) for original in originals}

    def find(batch: Sheet) -> dict[int, np.ndarray]:
        places = rows_where(pc.is_in(batch.column("reason"), pa.array(_COPY_REASONS)))
        if by_key:
            return {row: places[np.isin(batch.numbers("row")[places], its)] for row, its in by_key.items()}
        named = batch.numbers("duplicate_of_row")[places]
        return {original["row"]: places[named == original["row"]] for original in originals}

    groups = sampler.groups(["reason", "duplicate_of_row"], find)
    return [
        {"count": groups[row].count, "rows": [row, *groups[row].pick(_COPIES_EACH)]}
        for row in (original["row"] for original in originals)
    ]


def clusters(report: Report, sampler: Sampler) -> list[dict[str, Any]]:
    """For each of the largest, `shown` of its rows, and then those of them that passed, in the true ratio."""
    if not report.balance or not report.balance.clusters:
        return []
    largest, found = report.balance.clusters.largest[:_CLUSTERS], []

    def find(batch: Sheet) -> dict[tuple[str, bool], np.ndarray]:
        labels, capped = batch.numbers("cluster"), batch.equals("stage", "balance")
        return {
            (group.name, is_capped): (labels == int(group.name)) & (capped == is_capped)
            for group in largest
            for is_capped in (False, True)
        }

    sides = sampler.groups(["cluster", "stage"], find)
    for group in largest:
        count = min(group.before, _PER_CLUSTER)
        lost = -(-count * (group.before - group.after) // group.before)
        passed = sides[group.name, False].pick(max(1, count - lost))
        before = [*passed, *sides[group.name, True].pick(count - len(passed))]
        found.append(group.model_dump() | {"shown": len(before), "rows": [*before, *passed]})
    return found


def new_captions(report: Report, sampler: Sampler) -> list[int]:
    if not report.recipe["recaption"]["enabled"]:
        return []
    column = "synthetic_caption"
    return sampler.groups([column], lambda batch: {column: batch.present(column)})[column].pick(_CAPTIONS)


def repairs(ledger: Ledger, report: Report, sampler: Sampler) -> list[int]:
    """Captions that lost more than white space to the repair of entities, tags and mojibake."""
    rows = sampler.handy
    captions = read_verdicts(ledger, report, rows, ["raw_caption", "caption", "caption_edited"])
    before, after = (pc.replace_substring_regex(column, r"\s+", "") for column in captions.columns[:2])
    is_repaired = pc.and_not(pc.not_equal(before, after), captions["caption_edited"].fill_null(False))
    return spread(rows[rows_where(is_repaired)], _REPAIRS)

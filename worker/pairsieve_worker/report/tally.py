"""What the report counts of some of a job's rows. The tallies of all rows add up to the job's."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from pairsieve.schema.decisions import STAGE
from pairsieve_worker.dedup.winners import Winners
from pairsieve_worker.engine.decided import ACTION
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.export.contacts import redacted_column
from pairsieve_worker.report.decisions import Named, decision_counts, named_pairs
from pairsieve_worker.stages.recaption import training_text


class Tally(BaseModel):
    totals: Counter[str] = Counter()  # rows, kept, rescued, rewritten, agreements, comparisons
    agreement: float = 0  # the sum
    dropped: dict[str, Counter[str]] = {}  # by stage, in their order, and by reason
    overruled: Counter[str] = Counter()
    cutoffs: dict[str, float] = {}
    unscored: Counter[str] = Counter()
    words: Counter[int] = Counter()  # kept captions of each length
    labels: Counter[str] = Counter()  # of `report.composition`
    kept_labels: Counter[str] = Counter()
    newly_kept: Counter[str] = Counter()  # by stage
    newly_dropped: Counter[str] = Counter()
    decisions: Counter[str] = Counter()
    named: Named = {}

    def add(self, other: "Tally") -> None:
        for name, counts in other:
            if isinstance(counts, Counter):
                getattr(self, name).update(counts)
        for stage, reasons in other.dropped.items():
            self.dropped.setdefault(stage, Counter()).update(reasons)
        for fault, pairs in other.named.items():
            self.named.setdefault(fault, []).extend(pairs)
        self.agreement += other.agreement
        self.cutoffs |= other.cutoffs


def tally_of(judgement: Judgement, winners: Winners, verdicts: pa.Table) -> Tally:
    sheet, kept = judgement.sheet, judgement.alive
    text = training_text(judgement, winners.recaptioned)  # the verdicts' may be in a template
    rewritten = kept & pc.not_equal(text, sheet.column("caption")).fill_null(False).to_numpy()
    words = np.where(rewritten, sheet.numbers("synthetic_words"), sheet.numbers("words"))[kept]
    agreements = verdicts["agreement"].filter(kept & ~judgement.rescued).drop_null()
    totals = {"rows": len(sheet), "kept": kept.sum(), "rescued": (judgement.rescued & kept).sum()}
    totals |= {"rewritten": rewritten.sum(), "agreements": len(agreements), "comparisons": winners.comparisons}
    changed, labels = verdicts.select(["changed", "kept", "stage", "earlier_stage"]), _labels(judgement)
    changed = changed.filter(changed["changed"])
    return Tally(
        totals=Counter(totals),
        agreement=pc.sum(agreements).as_py() or 0,
        dropped=_dropped(judgement),
        overruled=Counter(judgement.drops[at].stage for at in judgement.overruled_by[judgement.overruled]),
        cutoffs=judgement.cutoffs,
        unscored=Counter(judgement.unscored),
        words=Counter(dict(zip(*np.unique(words.astype(int), return_counts=True), strict=True))),
        labels=Counter(labels),
        kept_labels=Counter(labels[kept] if len(labels) else []),
        newly_kept=Counter(changed["earlier_stage"].filter(changed["kept"]).drop_null().to_pylist()),
        newly_dropped=Counter(changed["stage"].drop_null().to_pylist()),
        decisions=decision_counts(judgement, verdicts),
        named=named_pairs(judgement, verdicts),
    )


def _dropped(judgement: Judgement) -> dict[str, Counter[str]]:
    counts = np.bincount(judgement.dropped_by[~judgement.alive], minlength=len(judgement.drops))
    dropped = {stage: Counter[str]() for stage in [*judgement.recipe.stages, *[STAGE] * (ACTION in judgement.sheet)]}
    for drop, count in zip(judgement.drops, counts.tolist(), strict=True):
        dropped.setdefault(drop.stage, Counter())[drop.reason] += count
    return dropped


def _labels(judgement: Judgement) -> np.ndarray:
    if not (name := judgement.recipe.report.composition):
        return np.empty(0, object)
    column = judgement.sheet.column(judgement.sheet.extra(name) or "")
    values = (redacted_column(column, name) if judgement.recipe.export.redact_contacts else column).to_pylist()
    return np.array(["" if value is None else str(value)[:200] for value in values], object)

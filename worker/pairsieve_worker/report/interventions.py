"""The pairs that the page shows of what a revision changed, and of what people decided."""

from typing import Any

import numpy as np

from pairsieve.schema.report import Report
from pairsieve_worker.engine.decided import marked
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.report.samples import Candidates, Sampler, by_cause

_REASONS_EACH_WAY = 4
_PER_GROUP = 6
# By whether the pair is kept now.
_CAUSES = {True: ("earlier_stage", "earlier_reason"), False: ("stage", "reason")}


def changed_sides(report: Report, sampler: Sampler) -> list[dict[str, Any]]:
    """Newly kept pairs by what had dropped them, then newly dropped ones by what drops them. The commonest first."""
    if not report.revision:
        return []

    def find(batch: Sheet) -> dict[tuple[bool, str, str], np.ndarray]:
        changed, found = marked(batch, "changed"), dict[tuple[bool, str, str], np.ndarray]()
        for kept, (stage, reason) in _CAUSES.items():
            causes = by_cause(batch.column(stage), batch.column(reason), changed & (marked(batch, "kept") == kept))
            found |= {(kept, *cause): places for cause, places in causes.items()}
        return found

    groups = sampler.groups(["changed", "kept", *_CAUSES[True], *_CAUSES[False]], find)
    largest = sorted(groups, key=lambda name: (-groups[name].count, name[1] or "", name[2] or ""))
    return [
        {"kept": kept, "stage": stage, "reason": reason} | _group(groups[kept, stage, reason])
        for side in _CAUSES
        for kept, stage, reason in [name for name in largest if name[0] == side][:_REASONS_EACH_WAY]
    ]


def decided(report: Report, sampler: Sampler) -> list[dict[str, Any]]:
    if not report.decisions:
        return []

    def find(batch: Sheet) -> dict[tuple[str, str], np.ndarray]:
        is_keep, kept = batch.equals("decision", "keep"), marked(batch, "kept")
        return {
            ("Kept", "kept"): is_keep & kept,
            ("Dropped", "dropped"): batch.equals("decision", "drop"),
            ("Caption edited", "muted"): marked(batch, "caption_edited"),
            ("Could not be kept", "dropped"): is_keep & ~kept,
        }

    groups = sampler.groups(["decision", "kept", "caption_edited"], find)
    return [{"title": title, "tone": tone} | _group(rows) for (title, tone), rows in groups.items() if rows.count]


def _group(rows: Candidates) -> dict[str, Any]:
    return {"count": rows.count, "rows": rows.pick(_PER_GROUP)}

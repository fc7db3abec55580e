"""The rows that a score's threshold judges."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.schema.report import Report
from pairsieve.web.scales import BUILT_IN, Scale

# What these functions read, besides the scores.
COLUMNS = ["stage", "reason", "rescued", "decision", "caption_edited"]


def exempt(score: Scale, verdicts: pa.Table) -> np.ndarray:
    """The rows that pass on either side of this threshold."""
    marks: dict[str, Any] = {"decision": "keep"}
    if score.stage in ("clip", "recaption"):
        marks |= {"caption_edited": True} | ({"rescued": True} if score.stage == "recaption" else {})
    rows = np.zeros(len(verdicts), bool)
    for column in marks.keys() & verdicts.column_names:  # an older job's verdicts have no decisions
        rows |= np.asarray(pc.equal(verdicts[column], marks[column]).fill_null(False))
    return rows


def judged_rows(score: Scale, report: Report, verdicts: pa.Table) -> np.ndarray:
    """The rows whose way through the stage hangs on this threshold."""
    judged = pc.is_finite(verdicts[score.column])
    funnel = [stage.stage for stage in report.funnel]
    earlier = pa.array(funnel[: funnel.index(score.stage)])
    judged = pc.and_not(judged, pc.is_in(verdicts["stage"], earlier))
    judged = pc.and_not(judged, pa.array(exempt(score, verdicts)))
    # A row is dropped for the first limit that it fails, and may fail a later one too.
    for other in (other for other in BUILT_IN if other.stage == score.stage and other != score):
        if (limit := report.recipe[other.stage][other.option]) is not None and other.column in verdicts.column_names:
            fails = pc.less(pc.multiply(verdicts[other.column], other.sign), other.sign * limit)
            judged = pc.and_not(judged, fails.fill_null(False))
    otherwise_dropped = pc.and_(
        pc.equal(verdicts["stage"], score.stage), pc.not_equal(verdicts["reason"], score.reason)
    )
    return np.flatnonzero(pc.and_not(judged.fill_null(False), otherwise_dropped.fill_null(False)))

"""The parts of a report, without the verdicts that are `gone`."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.recipe.output import ExportOptions
from pairsieve.schema.removal import REMOVED, REMOVED_STAGE
from pairsieve.schema.report import CaptionFigures, Composition, DecisionFigures, FunnelStage
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.export.templating import templated
from pairsieve_worker.report.word_figures import word_figures
from pairsieve_worker.text.word_count import count_words

_OTHERS = "(others)"


def percent(part: int, whole: int) -> float:
    return round(100 * part / whole, 2) if whole else 0.0


def counted(column: pa.ChunkedArray) -> dict[str, int]:
    return {entry["values"]: entry["counts"] for entry in pc.value_counts(column.drop_null()).to_pylist()}


def funnel_without(funnel: list[FunnelStage], gone: Sheet) -> list[FunnelStage]:
    stages, left = [], funnel[0].input
    for stage in funnel:
        reasons = Counter(stage.reasons) - Counter(
            counted(gone.column("reason").filter(gone.equals("stage", stage.stage)))
        )
        reasons += {REMOVED: len(gone) * (stage.stage == REMOVED_STAGE)}
        output = left - reasons.total()
        figures = {"input": left, "dropped": reasons.total(), "output": output, "retention_pct": percent(output, left)}
        overruled = stage.overruled - int(gone.equals("overruled", stage.stage).sum()) if stage.overruled else 0
        stages.append(
            stage.model_copy(update=figures | {"reasons": dict(reasons.most_common()), "overruled": overruled})
        )
        left = output
    return stages


def caption_figures(verdicts: pa.Table, options: ExportOptions) -> CaptionFigures:
    kept = verdicts.select(["text", "caption", "synthetic_caption", "rescued", "agreement"]).filter(verdicts["kept"])
    is_new = pc.and_(
        kept["synthetic_caption"].is_valid(), pc.not_equal(kept["text"], templated(kept["caption"], options))
    )
    texts = pc.if_else(is_new.fill_null(False), kept["synthetic_caption"], kept["caption"]).fill_null("")
    words = Counter(count_words(text) for chunk in texts.chunks for text in chunk.to_pylist())
    return CaptionFigures(
        **word_figures(words),
        rescued=pc.sum(kept["rescued"]).as_py() or 0,
        rewritten=pc.sum(is_new).as_py() or 0,
        mean_agreement=pc.mean(kept["agreement"].filter(pc.invert(kept["rescued"]))).as_py(),
    )


def composition_without(old: Composition, gone: Sheet) -> Composition:
    """A removed row has no value, and a value that only such rows had is not named."""
    names = {name.lower(): name for name in gone.table().column_names}
    column = gone.column(names.get(f"input_{old.column.lower()}") or names.get(old.column.lower(), ""))
    labels = ["" if value is None else str(value)[:200] for value in column.to_pylist()]
    labels = [label if label in old.before else _OTHERS for label in labels]
    before = Counter(old.before) - Counter(labels) + Counter({"": len(labels)})
    lost = Counter(label for label, was_kept in zip(labels, gone.numbers("kept"), strict=True) if was_kept)
    return Composition(
        column=old.column, before=before, after={one: old.after.get(one, 0) - lost[one] for one in before}
    )


def decisions_without(old: DecisionFigures, gone: Sheet) -> DecisionFigures:
    was_kept, to_keep = gone.numbers("kept") > 0, gone.equals("decision", "keep")
    lost = {
        "kept": to_keep & was_kept,
        "overruled": gone.present("overruled"),
        "not_kept": to_keep & ~was_kept,
        "dropped": gone.equals("decision", "drop"),
        "edited": gone.numbers("caption_edited") > 0,
    }
    return old.model_copy(update={name: max(0, getattr(old, name) - int(rows.sum())) for name, rows in lost.items()})

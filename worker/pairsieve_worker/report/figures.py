"""The report's figures."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.verdict_batches import table_batches
from pairsieve.schema.decisions import STAGE
from pairsieve.schema.report import CaptionFigures, Composition, DedupFigures, FunnelStage, Model, Report, Revision
from pairsieve_worker.dedup.winners import Winners
from pairsieve_worker.engine.decided import ACTION
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stored import Notes
from pairsieve_worker.export.contacts import redacted_column
from pairsieve_worker.report.checks import join_checks, run_checks
from pairsieve_worker.report.decisions import decision_checks, decision_figures
from pairsieve_worker.report.word_figures import word_figures
from pairsieve_worker.stages.recaption import training_text

_MOST_VALUES = 200


def build_report(
    ledger: Ledger, judgement: Judgement, winners: Winners, verdicts: pa.Table, notes: list[Notes], shards: int
) -> Report:
    spec, funnel, kept = ledger.spec, _funnel(judgement), int(judgement.alive.sum())
    retention = _percent(kept, len(verdicts))
    return Report(
        job=spec.id,
        source=spec.source_name,
        collection=spec.collection,
        input=len(verdicts),
        kept=kept,
        retention_pct=retention,
        quality_score=round(0.8 * retention, 2),
        funnel=funnel,
        checks=[
            *run_checks(spec.recipe, funnel, table_batches(verdicts)),
            *join_checks(spec.joins, len(verdicts)),
            *decision_checks(ledger, judgement, verdicts),
        ],
        cutoffs=judgement.cutoffs,
        captions=_captions(judgement, winners, verdicts),
        dedup=_dedup(funnel, winners),
        unscored=judgement.unscored,
        composition=_composition(judgement),
        revision=_revision(ledger, verdicts),
        decisions=decision_figures(judgement, verdicts),
        shards=shards,
        recipe=spec.recipe.model_dump(mode="json"),
        models=_models(spec, notes),
        devices=sorted({device for note in notes for device in note.devices}),
    )


def _percent(part: int, whole: int) -> float:
    return round(100 * part / whole, 2) if whole else 0.0


def _funnel(judgement: Judgement) -> list[FunnelStage]:
    counts = np.bincount(judgement.dropped_by[~judgement.alive], minlength=len(judgement.drops))
    funnel, left = [], len(judgement.sheet)
    overruled = Counter(judgement.drops[at].stage for at in judgement.overruled_by[judgement.overruled])
    stages = [*judgement.recipe.stages, *[STAGE] * (ACTION in judgement.sheet)]
    for stage in dict.fromkeys([*stages, *(drop.stage for drop in judgement.drops)]):
        reasons = Counter[str]()
        for drop, count in zip(judgement.drops, counts.tolist(), strict=True):
            reasons += {drop.reason: count * (drop.stage == stage)}
        output = left - reasons.total()
        funnel.append(
            FunnelStage(
                stage=stage,
                input=left,
                dropped=reasons.total(),
                output=output,
                retention_pct=_percent(output, left),
                reasons=dict(reasons.most_common()),
                overruled=overruled[stage],
            )
        )
        left = output
    return funnel


def _captions(judgement: Judgement, winners: Winners, verdicts: pa.Table) -> CaptionFigures:
    sheet, kept = judgement.sheet, judgement.alive
    text = training_text(judgement, winners.recaptioned)  # the verdicts' may be in a template
    rewritten = kept & pc.not_equal(text, sheet.column("caption")).fill_null(False).to_numpy()
    words = np.where(rewritten, sheet.numbers("synthetic_words"), sheet.numbers("words"))[kept]
    return CaptionFigures(
        **word_figures(words),
        rescued=int((judgement.rescued & kept).sum()),
        rewritten=int(rewritten.sum()),
        mean_agreement=pc.mean(verdicts["agreement"].filter(kept & ~judgement.rescued)).as_py(),
    )


def _dedup(funnel: list[FunnelStage], winners: Winners) -> DedupFigures | None:
    for reasons in (stage.reasons for stage in funnel if stage.stage == "dedup"):
        exact, near, held = (reasons.get(reason, 0) for reason in ("exact_copy", "near_copy", "in_collection"))
        return DedupFigures(exact=exact, near=near, in_collections=held, comparisons=winners.comparisons)
    return None


def _composition(judgement: Judgement) -> Composition | None:
    name = judgement.recipe.report.composition
    if not name:
        return None
    column = judgement.sheet.column(judgement.sheet.extra(name) or "")
    values = (redacted_column(column, name) if judgement.recipe.export.redact_contacts else column).to_pylist()
    labels = np.array(["" if value is None else str(value)[:200] for value in values], object)
    shown = [label for label, _ in Counter(labels).most_common(_MOST_VALUES)]

    def counted(some: np.ndarray) -> dict[str, int]:
        counts = Counter(some)
        rest = {"(others)": len(some) - sum(counts[label] for label in shown)} if len(shown) == _MOST_VALUES else {}
        return {label: counts[label] for label in shown} | rest

    return Composition(column=name, before=counted(labels), after=counted(labels[judgement.alive]))


def _revision(ledger: Ledger, verdicts: pa.Table) -> Revision | None:
    spec = ledger.spec
    if not spec.parent or (before := ledger.read_parent_sides()) is None:
        return None

    def changed(kept_in: pa.Table, dropped_in: pa.Table) -> dict[str, int]:
        stages = dropped_in["stage"].filter(kept_in["kept"]).drop_null()
        return {entry["values"]: entry["counts"] for entry in pc.value_counts(stages).to_pylist()}

    return Revision(
        parent=spec.parent.id, newly_kept=changed(verdicts, before), newly_dropped=changed(before, verdicts)
    )


def _models(spec: JobSpec, notes: list[Notes]) -> list[Model]:
    """An inherited part may name a model that this recipe has turned off."""
    recipe = spec.recipe
    measured = {name for note in notes for name in note.fingerprints}
    in_use = {
        "clip": "embedding" in measured,
        "classifier": recipe.safety.enabled and not recipe.safety.by_concepts,
        "faces": recipe.faces.enabled,
        "captioner": recipe.recaption.enabled,
        "sentences": recipe.recaption.min_agreement is not None,
    }
    models = {
        (model.name, model.revision): model for note in notes for kind, model in note.models.items() if in_use[kind]
    }
    return list(models.values())

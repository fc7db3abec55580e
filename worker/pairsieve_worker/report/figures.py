"""The report's figures."""

from collections import Counter
from heapq import nsmallest

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.verdict_batches import stored_batches
from pairsieve.schema.report import (
    CaptionFigures,
    Composition,
    DecisionFigures,
    DedupFigures,
    FunnelStage,
    Model,
    Report,
    Revision,
)
from pairsieve_worker.engine.stored import Notes
from pairsieve_worker.report.checks import join_checks, run_checks
from pairsieve_worker.report.decisions import decision_checks
from pairsieve_worker.report.tally import Tally
from pairsieve_worker.report.word_figures import word_figures

_MOST_VALUES = 200


def build_report(ledger: Ledger, tally: Tally, notes: list[Notes], shards: int) -> Report:
    """The verdicts have been written."""
    spec, funnel, rows, kept = ledger.spec, _funnel(tally), tally.totals["rows"], tally.totals["kept"]
    retention, changes = _percent(kept, rows), tally.model_dump(include={"newly_kept", "newly_dropped"})
    return Report(
        job=spec.id,
        source=spec.source_name,
        collection=spec.collection,
        input=rows,
        kept=kept,
        retention_pct=retention,
        quality_score=round(0.8 * retention, 2),
        funnel=funnel,
        checks=[
            *run_checks(spec.recipe, funnel, stored_batches(ledger.out)),
            *join_checks(spec.joins, rows),
            *decision_checks(ledger, tally.named),
        ],
        cutoffs=tally.cutoffs,
        captions=_captions(tally),
        dedup=_dedup(funnel, tally.totals["comparisons"]),
        unscored=tally.unscored,
        composition=_composition(spec.recipe.report.composition, tally),
        revision=Revision(parent=spec.parent.id, **changes) if spec.parent and ledger.has_inherited else None,
        decisions=DecisionFigures(**tally.decisions) if tally.decisions else None,
        shards=shards,
        recipe=spec.recipe.model_dump(mode="json"),
        models=_models(spec, notes),
        devices=sorted({device for note in notes for device in note.devices}),
    )


def _percent(part: int, whole: int) -> float:
    return round(100 * part / whole, 2) if whole else 0.0


def _funnel(tally: Tally) -> list[FunnelStage]:
    funnel, left = [], tally.totals["rows"]
    for stage, reasons in tally.dropped.items():
        output = left - reasons.total()
        funnel.append(
            FunnelStage(
                stage=stage,
                input=left,
                dropped=reasons.total(),
                output=output,
                retention_pct=_percent(output, left),
                reasons=dict((+reasons).most_common()),
                overruled=tally.overruled[stage],
            )
        )
        left = output
    return funnel


def _captions(tally: Tally) -> CaptionFigures:
    totals = tally.totals
    return CaptionFigures(
        **word_figures(tally.words),
        rescued=totals["rescued"],
        rewritten=totals["rewritten"],
        mean_agreement=tally.agreement / totals["agreements"] if totals["agreements"] else None,
    )


def _dedup(funnel: list[FunnelStage], comparisons: int) -> DedupFigures | None:
    for reasons in (stage.reasons for stage in funnel if stage.stage == "dedup"):
        exact, near, held = (reasons.get(reason, 0) for reason in ("exact_copy", "near_copy", "in_collection"))
        return DedupFigures(exact=exact, near=near, in_collections=held, comparisons=comparisons)
    return None


def _composition(column: str | None, tally: Tally) -> Composition | None:
    if not column:
        return None
    shown = nsmallest(_MOST_VALUES, tally.labels, key=lambda label: (-tally.labels[label], label))

    def counted(counts: Counter[str]) -> dict[str, int]:
        rest = {"(others)": counts.total() - sum(counts[label] for label in shown)}
        return {label: counts[label] for label in shown} | (rest if len(shown) == _MOST_VALUES else {})

    return Composition(column=column, before=counted(tally.labels), after=counted(tally.kept_labels))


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

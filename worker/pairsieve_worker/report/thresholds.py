"""Each score's histogram, the pairs that every other threshold would pass, and examples along the way."""

from collections.abc import Mapping
from typing import Any

from pairsieve.recipe import Recipe
from pairsieve.schema.report import Report
from pairsieve.web.scales import Scale, scales
from pairsieve_worker.report.histograms import Extent, Histogram
from pairsieve_worker.report.judged import COLUMNS, judged_rows
from pairsieve_worker.report.samples import Candidates, Sampler


def thresholds(recipe: Recipe, report: Report, sampler: Sampler) -> list[dict[str, Any]]:
    """One pass finds how far each score reaches, and a second counts."""
    stages = {stage.stage for stage in report.funnel}
    scores = [score for score in scales(recipe) if score.stage in stages]

    def fill(tallies: Mapping[Scale, Extent | Histogram]) -> None:
        for batch in sampler.batches([*COLUMNS, *(score.column for score in scores)]) if tallies else ():
            for score, tally in tallies.items():
                if len(places := judged_rows(score, report, batch)):
                    values = batch[score.column].to_numpy()[places].clip(-score.bound * 2, score.bound * 2)
                    tally.add(batch["row"].to_numpy()[places], values)

    fill(extents := {score: Extent(Candidates(sampler.handy)) for score in scores})
    histograms = {
        score: Histogram(score, extent, cutoff)
        for score, extent in extents.items()
        if extent.rows.count and (cutoff := _cutoff(score, report, extent)) is not None
    }
    fill(histograms)
    return [_threshold(score, report, histogram) for score, histogram in histograms.items()]


def _cutoff(score: Scale, report: Report, extent: Extent) -> float | None:
    cutoff: float | None = report.recipe[score.stage][score.option]
    if cutoff is None and score.stage not in report.cutoffs and extent.low == extent.high == 1:
        return None  # a filter that says True or False has no threshold to move
    if score.option == "max":
        return cutoff
    loosest = extent.low if score.sign > 0 else min(extent.high, score.bound)
    return report.cutoffs.get(score.stage, loosest if cutoff is None else cutoff)


def _threshold(score: Scale, report: Report, histogram: Histogram) -> dict[str, Any]:
    stage = next(stage for stage in report.funnel if stage.stage == score.stage)
    under, at, judged = histogram.under, histogram.at, int(histogram.bars.sum())
    # A rescued pair passes the stage on either side of the threshold, so those that keep their caption are counted.
    is_rescuing = score.stage == "clip" and report.recipe["clip"].get("on_mismatch") == "recaption"
    whole, passing = (judged, judged - under[at]) if is_rescuing else (stage.input, stage.output)
    return {
        "column": score.column,
        "id": score.column + "-max" * (score.option == "max"),
        "title": score.title,
        "stage": score.stage,
        "option": f"{score.stage}.{score.option}",
        "sign": score.sign,
        "edges": histogram.edges.tolist(),
        "bars": histogram.bars.tolist(),
        "stops": histogram.stops.tolist(),
        "at": at,
        "is_rescuing": is_rescuing,
        "input": whole,
        "passing": (passing + score.sign * (under[at] - under)).tolist(),
        "rows": histogram.examples(),
    }

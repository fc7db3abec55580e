"""The report's checks. A failed error check makes `curate` exit non-zero; its output is still written."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import pyarrow.compute as pc

from pairsieve.jobs.spec import Join
from pairsieve.jobs.verdict_batches import Batches
from pairsieve.recipe import Recipe
from pairsieve.schema.report import Check, FunnelStage
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.report.absent_folders import absent_folder
from pairsieve_worker.report.faces import faces_hidden
from pairsieve_worker.report.outages import no_outage
from pairsieve_worker.report.screening import safety_screen

# Old URL lists lose a third to a half of their images. Nine in ten points at the network or the paths.
_LEAST_LOADED = 0.1

Result = tuple[bool | None, str]  # None where the check does not apply


def run_checks(recipe: Recipe, funnel: list[FunnelStage], batches: Batches) -> list[Check]:
    results: list[tuple[str, Literal["error", "warning"], Result]] = [
        ("pairs_kept", "error", _pairs_kept(funnel)),
        ("images_load", "error", _images_load(funnel, batches, recipe.load.max_outage)),
        ("no_outage", "error", _no_outage(recipe, batches)),
        ("no_empty_captions", "error", _no_empty_captions(recipe, batches)),
        ("mean_alignment", "warning", _mean_alignment(recipe, batches)),
        ("safety_screen", "warning", safety_screen(recipe, funnel)),
    ]
    if recipe.faces.enabled:
        results.append(("faces_hidden", "warning", faces_hidden(recipe.faces, funnel, batches)))
    statuses: dict[bool | None, Literal["passed", "failed", "skipped"]] = {
        True: "passed",
        False: "failed",
        None: "skipped",
    }
    return [
        Check(name=name, severity=severity, status=statuses[passed], message=message)
        for name, severity, (passed, message) in results
    ]


def join_checks(joins: list[Join], rows: int) -> Iterator[Check]:
    """Keys that match in part may be of another crawl, or spelt otherwise."""
    for join in joins:
        message = (
            f"The joined table of {', '.join(join.columns[:5])} has values for {join.matched_rows:,} of {rows:,} rows. "
            f"Keys in it that match no row: {join.unused_keys:,}."
        )
        is_whole = join.matched_rows == rows or not join.unused_keys
        yield Check(name="join_matches", severity="warning", status="passed" if is_whole else "failed", message=message)


def _commonest(funnel: list[FunnelStage]) -> str:
    counts = Counter({(stage.stage, reason): count for stage in funnel for reason, count in stage.reasons.items()})
    (stage, reason), count = counts.most_common(1)[0]
    remedy = " To take an earlier run out: pairsieve collections --delete NAME --job ID." * (reason == "in_collection")
    return f"The commonest reason is {reason} at the {stage} stage ({count:,}).{remedy}"


def _pairs_kept(funnel: list[FunnelStage]) -> Result:
    if not funnel[0].input:
        return False, "The source has no rows."
    if not funnel[-1].output:
        return False, f"No pair was kept. {_commonest(funnel)}"
    return True, f"{funnel[-1].output:,} of {funnel[0].input:,} pairs were kept."


def _images_load(funnel: list[FunnelStage], batches: Batches, most: float | None) -> Result:
    for load in (stage for stage in funnel if stage.stage == "load" and stage.input):
        message = f"{load.output:,} of {load.input:,} images loaded."
        passed = load.output >= _LEAST_LOADED * load.input
        if passed and "not_found" in load.reasons and (cause := absent_folder(batches, most)):
            return False, cause
        return passed, message if passed else f"Only {message} {_commonest([load])}"
    return None, "No image was opened."


def _no_outage(recipe: Recipe, batches: Batches) -> Result:
    return no_outage(batches if "load" in recipe.stages else lambda _: (), recipe.load.max_outage)


def _no_empty_captions(recipe: Recipe, batches: Batches) -> Result:
    """A new caption that the checks refuse is null, not empty, and counts for nothing here."""
    if not recipe.recaption.enabled:
        return None, "The recaption stage is off."
    kept = no_text = unanswered = 0
    for batch in batches(["kept", "overruled", "reason", "text", "synthetic_caption"]):
        sheet = Sheet(batch)
        # The check `kept_by_decision` looks at the others.
        is_kept = batch["kept"].to_numpy() & ~sheet.present("overruled")
        kept += int(is_kept.sum())
        no_text += int((is_kept & sheet.equals("text", "")).sum())
        # An empty caption agrees with nothing, so `min_agreement` would hide it from this check.
        unanswered += int(
            ((is_kept | sheet.equals("reason", "disagrees")) & sheet.equals("synthetic_caption", "")).sum()
        )
    message = f"{no_text:,} kept pairs have no text, and {unanswered:,} pairs got an empty new caption."
    all_have_text = not no_text or recipe.recaption.keep_uncaptioned
    return all_have_text and unanswered <= recipe.recaption.max_empty * kept, message


def _mean_alignment(recipe: Recipe, batches: Batches) -> Result:
    """Over all pairs that were compared. Over the kept ones alone it could not fail."""
    limit, total, count = recipe.recaption.min_agreement, 0.0, 0
    for batch in batches(["agreement", "rescued"]) if limit is not None else ():
        compared = batch["agreement"].filter(pc.invert(batch["rescued"])).drop_null()
        total, count = total + pc.sum(compared, min_count=0).as_py(), count + len(compared)
    if limit is None or not count:
        return None, "No old and new captions were compared (recaption.min_agreement)."
    mean = total / count
    return mean >= limit, f"Old and new captions agree by {mean:.3f} on average; the limit is {limit:g}."

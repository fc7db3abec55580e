"""report.html. `gather` reads what it shows while the shards are written; `render` adds the final timings."""

from typing import Any

from pairsieve.jobs.ledger import Ledger
from pairsieve.recipe import STAGE_NAMES
from pairsieve.schema.report import Report
from pairsieve.web.templating import templates
from pairsieve_worker.report import exhibits, interventions
from pairsieve_worker.report.filling import fill_in
from pairsieve_worker.report.forecast import forecast
from pairsieve_worker.report.revise_command import revised_job
from pairsieve_worker.report.samples import Sampler
from pairsieve_worker.report.thresholds import thresholds


def gather(ledger: Ledger, report: Report) -> dict[str, Any]:
    sampler = Sampler(ledger)
    shown: dict[str, list[dict[str, Any]]] = {
        "thresholds": thresholds(ledger.spec.recipe, report, sampler),
        "kept": [{"rows": exhibits.kept_pairs(sampler)}],
        "copies": exhibits.copies(ledger, report, sampler),
        "clusters": exhibits.clusters(report, sampler),
        "written": [{"rows": exhibits.new_captions(report, sampler)}],
        "repaired": [{"rows": exhibits.repairs(ledger, report, sampler)}],
        "changed": interventions.changed_sides(report, sampler),
        "decided": interventions.decided(report, sampler),
        "drops": exhibits.drops(report, sampler),
    }
    enlarged = fill_in(ledger, report, [group for groups in shown.values() for group in groups])
    counting = forecast(ledger.spec.recipe, report, sampler.batches, shown["thresholds"])
    figures = {"forecast": counting, "revise": revised_job(ledger), "given": _given_options(ledger)}
    return {**shown, "enlarged": enlarged, **figures}


def render(report: Report, exhibits: dict[str, Any]) -> str:
    return templates(__package__).get_template("report.html").render(exhibits, report=report, stages=STAGE_NAMES)


def _given_options(ledger: Ledger) -> list[str]:
    """Those that the user set, as against the preset's."""
    changes = ledger.spec.changes
    return [
        f"{section}.{name}" for section in changes if isinstance(changes[section], dict) for name in changes[section]
    ]

"""Writes a finished job's verdicts and report again, with what wrote them first."""

import numpy as np

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.outcome import outcome
from pairsieve.jobs.signed_files import CARD, without_users_own
from pairsieve.schema.report import Report
from pairsieve.storage.rewriting import Replacing
from pairsieve_worker.export import write_verdicts
from pairsieve_worker.export.uids import write_uids
from pairsieve_worker.report.card import write_card
from pairsieve_worker.report.page import gather, render
from pairsieve_worker.report.tables import write_tables
from pairsieve_worker.steps.takedown.figures import verdicts_without


def rewrite_verdicts(ledger: Ledger, rows: np.ndarray) -> None:
    options = ledger.spec.recipe.export.model_copy(update={"format": "none"})  # metadata.jsonl goes with the images
    verdicts = verdicts_without(ledger, ledger.out.read_table("verdicts.parquet"), rows)
    write_verdicts(Replacing(ledger.out.uri), [verdicts], options)


def rewrite_report(ledger: Ledger, report: Report) -> None:
    out, options = Replacing(ledger.out.uri), ledger.spec.recipe.export
    if options.uids:
        uids = write_uids(out)
        report.checks = [uids if check.name == uids.name else check for check in report.checks]
    if options.card and without_users_own(out, [CARD]):
        out.remove(CARD)
        write_card(ledger, report)
    if ledger.spec.recipe.recaption.enabled:
        out.remove("captions.md")
    write_tables(out, report)
    out.write("report.html", render(report, gather(ledger, report)).encode())
    out.write_json("report.json", report.model_dump(mode="json"))
    if end := ledger.read_end():
        ledger.files.write_json("end.json", end.model_dump(mode="json") | outcome(ledger), replace=True)

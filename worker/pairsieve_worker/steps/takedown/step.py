"""A takedown from start to end. Each change can be made twice without harm, and none needs Redis or a model."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from pairsieve.errors import Conflict
from pairsieve.guards.access import Access
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.redis.removing import RemovalCall
from pairsieve.jobs.removals import MARKS, holding
from pairsieve.recipe.image import LoadOptions
from pairsieve.schema.removal import Removal, RemovalRequest
from pairsieve.settings import Settings
from pairsieve.storage.folder import Folder
from pairsieve.storage.turns import turn_in
from pairsieve_worker.dedup.marks import own_marks
from pairsieve_worker.models.borrowing import LOAN
from pairsieve_worker.processes.forking import FORKER
from pairsieve_worker.processes.pool import ProcessPool
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.takedown.clear_collection import clear_collection
from pairsieve_worker.steps.takedown.clear_ledger import clear_ledger
from pairsieve_worker.steps.takedown.clear_shards import clear_shards
from pairsieve_worker.steps.takedown.inventory import Inventory
from pairsieve_worker.steps.takedown.outputs import rewrite_report, rewrite_verdicts
from pairsieve_worker.steps.takedown.planning import Plan, plan_takedown

_PENDING = "removing.json"


def answer_removal(resources: Resources, call: RemovalCall, _: bytes) -> bytes:
    return (
        take_down(Ledger(Folder(call.folder)), call.request, resources, call.access, call.server)
        .model_dump_json()
        .encode()
    )


def take_down_here(ledger: Ledger, request: RemovalRequest, settings: Settings, access: Access) -> Removal:
    """In the process of a command or of the library's caller."""
    FORKER.follow()
    with LOAN.during_call():
        return take_down(ledger, request, Resources(settings), access)


def take_down(
    ledger: Ledger, request: RemovalRequest, resources: Resources, access: Access, server: str | None = None
) -> Removal:
    with turn_in(ledger.out):
        asked = hashlib.sha256(request.model_dump_json().encode()).hexdigest()
        if not ledger.out.has("report.json"):
            raise Conflict(f"Job {ledger.spec.id} has not succeeded. Let it finish first, or delete it.")
        if ledger.files.has(_PENDING) and not request.dry_run:
            ledger.remove_scratch()
            _carry_out(ledger, begun := Plan.model_validate(ledger.files.read_json(_PENDING)), resources.processes)
            if begun.request == asked:
                return begun.answer
        recipe = ledger.spec.recipe.model_copy(update={"load": LoadOptions()})  # no checksum is to be matched
        context = resources.context(recipe, ledger.spec.limits)
        with ThreadPoolExecutor(1) as thread:  # torch's settings for a thread would stay with the caller's
            plan, marks = thread.submit(plan_takedown, ledger, request, context, access, server).result()
        if plan.report and not request.dry_run:
            plan.request, plan.marks_file = asked, _write_marks(ledger, marks)
            ledger.files.write_json(_PENDING, plan.model_dump(mode="json"))
            _carry_out(ledger, plan, resources.processes)
        return plan.answer


def _write_marks(ledger: Ledger, marks: pa.Table) -> str:
    """From here on, no revision that begins can keep the images."""
    name = f"{MARKS}/{hashlib.sha256(repr(marks.to_pydict()).encode()).hexdigest()[:32]}.parquet"
    ledger.files.write_table(name, marks)
    return name


def _carry_out(ledger: Ledger, plan: Plan, processes: ProcessPool) -> None:
    try:
        _change(ledger, plan, processes)
    except FileNotFoundError:  # a job that has only just ended removes the drafts in its folder
        _change(Ledger(ledger.out, ledger.data), plan, processes)
    ledger.files.remove(_PENDING)


def _change(ledger: Ledger, plan: Plan, processes: ProcessPool) -> None:
    """What gets published goes first. The report's page is made from all the rest."""
    spec, rows = ledger.spec, np.array([pair.row for pair in plan.answer.pairs], int)
    assert plan.report
    clear_shards(ledger.out, spec.recipe.export, plan.places)
    rewrite_verdicts(ledger, rows)
    clear_ledger(Inventory(ledger), rows, own_marks(ledger.files))
    if collection := holding(ledger):
        clear_collection(collection, ledger.files, plan.marks_file, processes)
    rewrite_report(ledger, plan.report)

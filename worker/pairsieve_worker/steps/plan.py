"""Reads the source into the ledger as chunks of rows, and sends each off to be measured as soon as it is written."""

import socket

import pyarrow.compute as pc

from pairsieve.errors import InvalidInput, Unavailable
from pairsieve.jobs.inheritance import inherit
from pairsieve.jobs.ledger import Ledger, Plan
from pairsieve.jobs.redis.board import READING
from pairsieve.jobs.removals import ClearedUpload, emptied, removed_in
from pairsieve.jobs.size_limits import RowLimit, check_source
from pairsieve.jobs.source import JobSource, check_unchanged, open_job_source
from pairsieve.jobs.spec import JobSpec
from pairsieve.schema.rows import first_rows
from pairsieve.sources import Source
from pairsieve_worker.steps import sample
from pairsieve_worker.steps.attached import Attached
from pairsieve_worker.steps.given_decisions import match_decisions
from pairsieve_worker.steps.landmarks import Surveyor
from pairsieve_worker.steps.planning.chunks import Cutter, chunk_sizes
from pairsieve_worker.steps.planning.file_task import plan_files, readers_from
from pairsieve_worker.steps.planning.relay import Relay, forget_relays, in_groups
from pairsieve_worker.steps.planning.spooling import spooled
from pairsieve_worker.steps.planning.writing import ChunkWriter, Outlook, other_rows
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task


def plan(task: Task, resources: Resources, phase: str = "", *arguments: str) -> Outcome:
    """Many `files` are read by tasks of their own, and the plan is written at their `end`.

    A sample's first chunk is measured alone, and the others once the worker is `warm`.
    """
    if phase == "files":
        resources.processes.call(plan_files, task, *arguments)
        return Outcome()
    task.announce(step="measure")
    task.note_pace(0)
    stored = task.ledger.read_plan() if phase == "warm" else None
    made = stored or resources.processes.call(_plan_and_match, task, phase == "end")
    if isinstance(made, Outlook):
        fields: dict[str, str | int] = {"total:measure": made.estimate, READING: 1, "then": "plan:end"}
        return Outcome(add=readers_from(0, task, Relay(task)), set=fields)
    tasks, then = [f"measure:{chunk}" for chunk in range(len(made.chunks))], "decide"
    if task.spec.sample and not phase:
        tasks, then = tasks[:1], "plan:warm"
    return Outcome(add=tasks, set={"step": "measure", "total:measure": sum(made.chunks), READING: 0, "then": then})


def _plan_and_match(task: Task, is_read: bool) -> Plan | Outlook:
    made = _gathered(task) if is_read else _plan(task)
    if isinstance(made, Plan):
        forget_relays(task)
        match_decisions(task.ledger, made.chunks)
    return made


def _plan(task: Task) -> Plan | Outlook:
    """An `Outlook` where other tasks are to read the source.

    It is read again only if a changed limit or allowed path can change which of its rows are let in.
    """
    spec, ledger = task.spec, task.ledger
    inherit(spec, ledger, task.checkpoint)
    source = _reopened(spec, ledger)
    ledger.write_fingerprint(check_unchanged(spec, source, ledger))
    earlier, attached = ledger.read_plan(), Attached(spec, ledger)
    if earlier:
        RowLimit.of(spec).check(sum(earlier.chunks))
    if earlier and (isinstance(source, ClearedUpload) or _holds(ledger, earlier)):
        return earlier if earlier.attached == attached.fingerprint else _attach_anew(task, earlier, attached)
    assert not isinstance(source, ClearedUpload)  # only a job that has been planned clears its upload
    may_be_refused = not earlier and check_source(spec, source)
    holds_back = bool(may_be_refused or spec.sample or (spec.decisions and spec.decisions.given))
    outlook = Outlook(estimate=min(source.estimate or 0, spec.limit or 2**62), holds_back=holds_back)
    # A sample is drawn in one pass, and each task would have to load a joined table.
    files = source.addresses() if isinstance(source, Source) and not (spec.sample or spec.joins) else []
    if len(groups := in_groups(files)) > 1:
        Relay(task).begin(groups, outlook)
        return outlook
    draw = sample.Draw(task, source, spec.sample) if spec.sample else None
    cutter, writer = Cutter(spec, earlier.chunks if earlier else []), ChunkWriter(task, outlook, Surveyor())
    tables = (spooled(task, table) for table in first_rows((draw or source).tables(), spec.limit))
    writer.write(cutter.whole_chunks(tables))
    writer.write(cutter.rest())
    return _written(task, earlier, cutter.rows, draw.source_rows if draw else None)


def _gathered(task: Task) -> Plan:
    earlier = task.ledger.read_plan()
    if earlier and earlier.terms and task.spec.terms.read_alike(earlier.terms):  # this task has run before
        return earlier
    return _written(task, earlier, Relay(task).all_rows())


def _written(task: Task, earlier: Plan | None, rows: int, drawn_from: int | None = None) -> Plan:
    spec, ledger = task.spec, task.ledger
    sizes = chunk_sizes(spec, earlier.chunks if earlier else [], rows)
    if earlier and sizes != earlier.chunks:
        raise other_rows(spec)
    plan = Plan(chunks=sizes, terms=spec.terms, attached=Attached(spec, ledger).fingerprint, drawn_from=drawn_from)
    ledger.write_plan(plan)
    return plan


def _attach_anew(task: Task, earlier: Plan, attached: Attached) -> Plan:
    """For a revision that has other files attached than the job whose rows it took over."""
    ledger = task.ledger
    for name in map(ledger.rows, range(len(earlier.chunks))):
        task.checkpoint()
        with ledger.files.parquet(name) as parquet:
            rows, notes = parquet.read(), ledger.files.notes(parquet)
        ledger.files.write_table(name, emptied(attached.added_to(rows), removed_in(rows)), notes, replace=True)
    ledger.write_plan(plan := earlier.model_copy(update={"attached": attached.fingerprint}))
    return plan


def _holds(ledger: Ledger, plan: Plan) -> bool:
    return ledger.spec.terms.read_alike(plan.terms or ledger.first_terms()) and not _leaks(ledger, plan)


def _leaks(ledger: Ledger, plan: Plan) -> bool:
    """A plan that notes no terms is of a version that let a remote manifest name local files."""
    if plan.terms or "://" not in ledger.spec.source:
        return False
    uris = (ledger.files.read_table(ledger.rows(chunk), ["uri"])["uri"] for chunk in range(len(plan.chunks)))
    return any(pc.any(pc.starts_with(some, "/")).as_py() for some in uris)


def _reopened(spec: JobSpec, ledger: Ledger) -> JobSource:
    try:
        return open_job_source(spec, ledger)
    except InvalidInput as error:  # it was fine when the job was accepted
        raise Unavailable(f"The worker on {socket.gethostname()} could not open the source. {error}") from error

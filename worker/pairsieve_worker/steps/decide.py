"""Judges the whole job from its ledger. It asks for the new captions that it lacks, or else writes the verdicts."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.ledger import outputs
from pairsieve.jobs.redis.identity import VERSION
from pairsieve.jobs.signed_files import without_users_own
from pairsieve.jobs.uploads import details_as_uploaded
from pairsieve.schema.report import SplitFigures
from pairsieve_worker import stages
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.matching import Matching
from pairsieve_worker.dedup.winners import Winners, choose_winners, uncaptioned
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.measuring import sift
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import fingerprint_of, schema_of
from pairsieve_worker.engine.stored import REF_COLUMNS, check_one_revision, fingerprints
from pairsieve_worker.export import write_verdicts
from pairsieve_worker.export.contacts import redacted
from pairsieve_worker.export.edits import blur_digest
from pairsieve_worker.export.verdicts import build_verdicts
from pairsieve_worker.report.figures import build_report
from pairsieve_worker.report.selection import with_selection
from pairsieve_worker.selection.balance.judge import Balancer
from pairsieve_worker.selection.decisions import edit_captions, overrule, withdraw_dropped
from pairsieve_worker.stages import recaption
from pairsieve_worker.steps import export as export_step
from pairsieve_worker.steps import recaption as recaption_step
from pairsieve_worker.steps.completeness import ask_for_measurements, check_threshold, measured_by
from pairsieve_worker.steps.measure.reloading import missed_by_one_worker
from pairsieve_worker.steps.report import PendingReport
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.takedown.keep_out import keep_out
from pairsieve_worker.steps.task import Outcome, Task
from pairsieve_worker.steps.whole_job import read_ledger

_ROWS_PER_DIGEST = 65_536


def decide(task: Task, resources: Resources, _token: str = "", asked_for: str = "") -> Outcome:
    spec = task.spec
    task.announce(step="decide")
    keep_out(task.ledger)
    sheet, notes, outdated = read_ledger(task.ledger)
    judgement, missed = Judgement(sheet, spec.recipe, whole=True), missed_by_one_worker(sheet)
    wanting = outdated | missed | (sheet.numbers("provisional") > 0)
    sift(judgement, stages.active(spec.recipe), lambda _stage, _measure, rows: wanting.put(rows, True))
    if wanting.any():
        return ask_for_measurements(task, np.flatnonzero(wanting), asked_for, sheet.column("uri").filter(missed))
    check_threshold(spec)
    check_one_revision(model for note in notes for model in note.models.values())
    context = resources.context(spec.recipe, spec.limits, task.checkpoint)
    matching = Matching(task.ledger, context, judgement)
    balancer = Balancer(judgement, matching.reader, task.checkpoint) if spec.recipe.balance.enabled else None
    withdraw_dropped(judgement)
    winners = choose_winners(judgement, matching, balancer)
    if not len(uncaptioned(judgement, winners.recaptioned)):
        overrule(judgement, winners, matching)
    if len(rows := uncaptioned(judgement, winners.recaptioned)):
        return _ask_for_captions(task, sheet, rows)

    splits = _split(task, judgement, winners, context) if spec.recipe.export.splits else None
    edit_captions(judgement)
    verdicts = build_verdicts(judgement, winners, task.ledger.read_parent_sides())
    verdicts = redacted(details_as_uploaded(verdicts, task.ledger.data), spec.recipe.export)
    digest = _clear_other_decision(task, verdicts, blur_digest(judgement))
    token = fingerprint_of([task.name, digest, matching.version])
    samples = verdicts.filter(verdicts["kept"])
    shards = export_step.write_requests(task, token, samples, judgement, winners)
    write_verdicts(task.ledger.out, verdicts, spec.recipe.export)
    report = build_report(task.ledger, judgement, winners, verdicts, notes, shards)
    report = with_selection(report, balancer.figures() if balancer else None, splits)
    # A job that has gone wrong must not take another's place in a collection.
    member = None if (spec.parent or spec.replaces) and report.errors else matching.member(samples, winners.relies_on)
    PendingReport(report=report, member=member, seen=matching.version).write(task, token)
    return Outcome(
        add=[f"illustrate:0:{token}", *(f"export:{shard}:{token}" for shard in range(shards))],
        set={"step": "export", "total:export": len(samples), "done:export": 0, "then": f"report:{token}"},
        count={"seconds:stage:dedup": matching.seconds},
    )


def _split(task: Task, judgement: Judgement, winners: Winners, context: MeasureContext) -> SplitFigures:
    from pairsieve_worker.selection.splits.judge import split_pairs  # SciPy is slow to import

    return split_pairs(task.ledger, judgement, winners.original, dedup_context(context))


def _ask_for_captions(task: Task, sheet: Sheet, rows: np.ndarray) -> Outcome:
    measures = recaption.measures(task.spec.recipe)
    token = fingerprint_of([hashlib.sha256(rows.tobytes()).hexdigest(), fingerprints(measures)])
    given = sheet.select(["row", "key", "caption", "flaw", "sha256", *REF_COLUMNS])
    measured = sheet.table(schema_of(measures))
    # Enough groups for workers to share, and in a large job enough rows in each to fill a GPU.
    size = int(np.clip(len(rows) // 8, 32, 1024))
    request = Sheet(given, measured).take(rows).table()
    task.scratch.write_table(recaption_step.request_name(token), request, row_group_size=size)
    return Outcome(
        add=[f"recaption:{group}:{token}" for group in range(-(-len(rows) // size))],
        set={"step": "recaption", "total:recaption": len(rows), "done:recaption": 0, "then": f"decide:{token}"},
    )


def _clear_other_decision(task: Task, verdicts: pa.Table, boxes: str) -> str:
    """A changed collection, head or version can change the output. Files written before that must then go."""
    recipe, files = task.spec.recipe, task.ledger.files
    decided = task.spec.decisions and task.spec.decisions.file
    digest = fingerprint_of(
        [_digest(verdicts, bool(recipe.export.splits)), boxes, measured_by(recipe), decided, VERSION]
    )
    if files.has("decision.json") and files.read_json("decision.json")["digest"] != digest:
        task.checkpoint(now=True)
        for name in without_users_own(task.ledger.out, outputs(task.spec.recipe)):
            task.ledger.out.remove(name)
        files.remove("decision.json")
    files.write_json("decision.json", {"digest": digest})
    return digest


def _digest(verdicts: pa.Table, has_splits: bool) -> str:
    digest = hashlib.sha256(" ".join(verdicts.column_names).encode())
    deciding = verdicts.select(["reason", "duplicate_of", "duplicate_of_job", "text", *["split"] * has_splits])
    for batch in deciding.to_batches(_ROWS_PER_DIGEST):
        lines = pc.binary_join_element_wise(*batch.columns, "", "\0", null_handling="replace")
        digest.update("".join(lines.to_pylist()).encode())
    return digest.hexdigest()[:16]

"""Judges the whole job from its ledger. It asks for the new captions that it lacks, or else writes the verdicts."""

import hashlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.errors import Conflict
from pairsieve.jobs.board import job_key
from pairsieve.jobs.identity import VERSION
from pairsieve.jobs.uploads import details_as_uploaded
from pairsieve.ledger import Ledger, outputs
from pairsieve.recipe import Recipe
from pairsieve.rows import ROW_SCHEMA
from pairsieve.sources.extras import combine
from worker import stages
from worker.export import write_verdicts
from worker.judgement import Judgement
from worker.matching import Matching
from worker.measuring import sift
from worker.other_captions import with_other_captions
from worker.parts import REF_COLUMNS, Notes, check_one_revision, fingerprints, read_part
from worker.report.figures import build_report
from worker.runtime import Runtime
from worker.sheet import Sheet
from worker.stage import fingerprint_of, schema_of
from worker.stages import recaption
from worker.steps import export as export_step
from worker.steps import recaption as recaption_step
from worker.steps.report import Draft
from worker.task import Outcome, Task
from worker.verdicts import build_verdicts
from worker.winners import choose_winners, uncaptioned

_ROWS_PER_DIGEST = 65_536


def decide(task: Task, runtime: Runtime, _token: str = "", asked_for: str = "") -> Outcome:
    spec = task.spec
    task.announce(step="decide")
    sheet, notes, outdated = read_ledger(task.ledger)
    judgement, wanting = Judgement(sheet, spec.recipe, whole=True), outdated | (sheet.numbers("provisional") > 0)
    sift(judgement, stages.active(spec.recipe), lambda _stage, _measure, rows: wanting.put(rows, True))
    if wanting.any():
        return _ask_for_measurements(task, np.flatnonzero(wanting), asked_for)
    check_one_revision(model for note in notes for model in note.models.values())
    work = runtime.work(spec.recipe, spec.limits, task.checkpoint)
    matching = Matching(task, work, judgement)
    winners = choose_winners(judgement, matching)
    if len(rows := uncaptioned(judgement, winners.recaptioned)):
        return _ask_for_captions(task, sheet, rows)

    verdicts = details_as_uploaded(build_verdicts(judgement, winners), task.data)
    digest = _clear_other_decision(task, verdicts)
    token = fingerprint_of([task.name, digest, matching.version])
    samples = verdicts.filter(verdicts["kept"])
    options = spec.recipe.export
    shards = -(-len(samples) // options.shard_size) if options.format != "none" or options.embeddings else 0
    if shards:
        places = sheet.select(REF_COLUMNS).filter(verdicts["kept"])
        export_step.write_requests(task, token, with_other_captions(samples, judgement, winners), places)
    write_verdicts(task.ledger.out, verdicts, options)
    report = build_report(task.ledger, judgement, winners, verdicts, notes, shards)
    # A job that has gone wrong must not take another's place in a collection.
    member = None if (spec.parent or spec.replaces) and report.errors else matching.member(samples, winners)
    Draft(report=report, member=member, seen=matching.version).write(task, token)
    return Outcome(
        add=[f"illustrate:0:{token}", *(f"export:{shard}:{token}" for shard in range(shards))],
        set={"step": "export", "total:export": len(samples), "done:export": 0, "then": f"report:{token}"},
        count={"seconds:stage:dedup": matching.seconds},
    )


def _ask_for_measurements(task: Task, rows: np.ndarray, asked_for: str) -> Outcome:
    """For failures that get one more try, and for what a changed head, model or version has made out of date."""
    spec, token = task.spec, uuid.uuid4().hex[:16]
    need = fingerprint_of([hashlib.sha256(rows.tobytes()).hexdigest(), _measured_by(spec.recipe)])
    if need == asked_for:
        raise Conflict(
            f"{len(rows):,} rows were measured again, and still not as this worker would measure them. "
            "Give all workers the same heads and model folders, and resume."
        )
    chunks = np.unique(np.searchsorted(np.cumsum([size for *_, size in task.ledger.parts()]), rows, side="right"))
    task.checkpoint(now=True)
    task.store.redis.delete(job_key(spec.id, "fetched"))  # it has the failures, for chunks to share
    return Outcome(add=[f"measure:{chunk}:{token}" for chunk in chunks], set={"then": f"decide:{token}:{need}"})


def _measured_by(recipe: Recipe) -> dict[str, str]:
    return fingerprints(stages.measures(recipe, stages.active(recipe)))


def read_ledger(ledger: Ledger) -> tuple[Sheet, list[Notes], np.ndarray]:
    """All rows with their measurements, but for thumbnails and embeddings, and the rows of outdated chunks."""
    recipe, chunks = ledger.spec.recipe, range(len(ledger.parts()))
    measures = stages.measures(recipe, stages.active(recipe))
    with ThreadPoolExecutor(8) as threads:
        rows = list(threads.map(lambda chunk: ledger.files.read_table(ledger.rows(chunk)), chunks))
        parts = list(threads.map(lambda chunk: read_part(ledger.files, ledger.measured(chunk), measures), chunks))
    if not rows:
        return Sheet(ROW_SCHEMA.append(pa.field("row", pa.int64())).empty_table()), [], np.zeros(0, bool)
    measured = pa.concat_tables((table for table, _ in parts), promote_options="default")
    sheet = Sheet(combine(rows).combine_chunks(), measured.combine_chunks())
    notes, wanted = [notes for _, notes in parts], fingerprints(measures)
    outdated = np.repeat([note.fingerprints != wanted for note in notes], list(map(len, rows)))
    return sheet, notes + (_add_captions(ledger, sheet) if recipe.recaption.enabled else []), outdated


def _add_captions(ledger: Ledger, sheet: Sheet) -> list[Notes]:
    measures = recaption.measures(ledger.spec.recipe)
    parts = [read_part(ledger.files, name, measures, also=["row"]) for name in ledger.files.walk("captions")]
    # A row's scores must be those of its caption, so each row comes whole from the part that holds the most.
    parts = sorted((part for part in parts if recaption.ANSWER in part[0].schema.names), key=lambda p: -p[0].shape[1])
    if parts:
        table = pa.concat_tables([table for table, _ in parts], promote_options="default")
        rows, firsts = np.unique(table["row"].to_numpy(), return_index=True)
        sheet.fill(rows, table.drop_columns("row").take(firsts))
    return [notes for _, notes in parts]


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


def _clear_other_decision(task: Task, verdicts: pa.Table) -> str:
    """A changed collection, head or version can change the output. Files written before that must then go."""
    digest, files = fingerprint_of([_digest(verdicts), _measured_by(task.spec.recipe), VERSION]), task.ledger.files
    if files.has("decision.json") and files.read_json("decision.json")["digest"] != digest:
        task.checkpoint(now=True)
        for name in outputs(task.spec.recipe):
            task.ledger.out.remove(name)
        files.remove("decision.json")
    files.write_json("decision.json", {"digest": digest})
    return digest


def _digest(verdicts: pa.Table) -> str:
    digest = hashlib.sha256(" ".join(verdicts.column_names).encode())
    deciding = verdicts.select(["reason", "duplicate_of", "duplicate_of_job", "text"])
    for batch in deciding.to_batches(_ROWS_PER_DIGEST):
        lines = pc.binary_join_element_wise(*batch.columns, "", "\0", null_handling="replace")
        digest.update("".join(lines.to_pylist()).encode())
    return digest.hexdigest()[:16]

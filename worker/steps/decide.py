"""Judges the whole job from its ledger. It asks for the new captions that it lacks, or else writes the verdicts."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.ledger import Ledger, outputs
from pairsieve.rows import ROW_SCHEMA
from pairsieve.sources.extras import combine
from worker import stages
from worker.export import write_verdicts
from worker.judgement import Judgement
from worker.matching import Matching
from worker.measuring import sift
from worker.parts import REF_COLUMNS, Notes, fingerprints, is_current, read_part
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


def decide(task: Task, runtime: Runtime, *_: str) -> Outcome:
    spec = task.spec
    task.announce(step="decide")
    if outdated := _outdated_chunks(task):
        token = fingerprint_of(task.name)
        return Outcome(add=[f"measure:{chunk}:{token}" for chunk in outdated], set={"then": f"decide:{token}"})
    work = runtime.work(spec.recipe, spec.limits, task.checkpoint)
    sheet, notes = read_ledger(task.ledger)
    judgement = Judgement(sheet, spec.recipe, whole=True)
    sift(judgement, stages.active(spec.recipe))
    matching = Matching(task, work, judgement)
    winners = choose_winners(judgement, matching)
    if len(rows := uncaptioned(judgement, winners.recaptioned)):
        return _ask_for_captions(task, sheet, rows)

    verdicts = build_verdicts(judgement, winners)
    digest = _clear_other_decision(task, verdicts)
    token = fingerprint_of([task.name, digest, matching.version])
    samples = verdicts.filter(verdicts["kept"])
    options = spec.recipe.export
    shards = -(-len(samples) // options.shard_size) if options.format != "none" or options.embeddings else 0
    if shards:
        export_step.write_requests(task, token, samples, sheet.select(REF_COLUMNS).filter(verdicts["kept"]))
    write_verdicts(task.ledger.out, verdicts, options)
    report = build_report(spec, judgement, winners, verdicts, notes, shards)
    # A job that has gone wrong must not take another's place in a collection.
    member = None if (spec.parent or spec.replaces) and report.errors else matching.member(samples, winners)
    Draft(report=report, member=member, seen=matching.version).write(task, token)
    return Outcome(
        add=[f"illustrate:0:{token}", *(f"export:{shard}:{token}" for shard in range(shards))],
        set={"step": "export", "total:export": len(samples), "done:export": 0, "then": f"report:{token}"},
        count={"seconds:stage:dedup": matching.seconds},
    )


def _outdated_chunks(task: Task) -> list[int]:
    """Those measured before an upgrade in the middle of the job. Their columns would read as "fails no rule"."""
    measures = stages.measures(task.spec.recipe, stages.active(task.spec.recipe))
    with ThreadPoolExecutor(8) as threads:
        current = threads.map(lambda part: is_current(part[0], part[1], measures), task.ledger.parts())
    return [chunk for chunk, is_fine in enumerate(current) if not is_fine]


def read_ledger(ledger: Ledger) -> tuple[Sheet, list[Notes]]:
    """All rows with their measurements, but for thumbnails and embeddings."""
    recipe, chunks = ledger.spec.recipe, range(len(ledger.parts()))
    measures = stages.measures(recipe, stages.active(recipe))
    with ThreadPoolExecutor(8) as threads:
        rows = list(threads.map(lambda chunk: ledger.files.read_table(ledger.rows(chunk)), chunks))
        parts = list(threads.map(lambda chunk: read_part(ledger.files, ledger.measured(chunk), measures), chunks))
    if not rows:
        return Sheet(ROW_SCHEMA.append(pa.field("row", pa.int64())).empty_table()), []
    sheet = Sheet(combine(rows).combine_chunks(), pa.concat_tables(table for table, _ in parts).combine_chunks())
    notes = [notes for _, notes in parts]
    return sheet, notes + (_add_captions(ledger, sheet) if recipe.recaption.enabled else [])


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
    """A changed collection or an upgrade can change the verdicts. Files written from the earlier ones must then go."""
    digest, files = _digest(verdicts), task.ledger.files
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

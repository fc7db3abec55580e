"""Judges one group as a small job is judged, and hands each row's line back to its part."""

from pairsieve.storage.buckets import read_bucket, write_buckets
from pairsieve_worker import stages
from pairsieve_worker.dedup.holdings import Holdings
from pairsieve_worker.dedup.matching import Matching
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.measuring import sift
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.steps.decide.divided.dealing import found_before
from pairsieve_worker.steps.decide.divided.records import Records
from pairsieve_worker.steps.decide.divided.rounds import Round, file_name
from pairsieve_worker.steps.decide.divided.stored_search import StoredSearch
from pairsieve_worker.steps.decide.ruling import rule
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

LINES, REQUESTS, RULED = "lines", "requests", "ruled"


def judge(task: Task, resources: Resources, group: str, token: str) -> Outcome:
    state, spec, ledger = Round.read(task, token), task.spec, task.ledger
    folder = state.folder(task)
    if not len(rows := read_bucket(folder, state.names("dealt"), int(group)).combine_chunks()):
        return state.done("judge")
    judgement = Judgement(sheet := Sheet(rows), spec.recipe, consensus=state.consensus)
    sift(judgement, stages.active(spec.recipe))
    context, stored = (
        resources.context(spec.recipe, spec.limits, task.checkpoint),
        StoredSearch(ledger, state.search or ""),
    )
    found = found_before(sheet, stored.links(int(group))) if state.search else None
    reader = Records(task, state).reader(rows["row"].to_numpy(), rows)
    matching = Matching(reader, stored.findings_of(int(group)), Holdings(ledger), context, judgement, found)
    table, ruled = rule(ledger, judgement, matching, context, is_all=False)
    parts = state.part_of(table.column(0).to_numpy())
    write_buckets(folder, file_name(LINES if ruled else REQUESTS, group), table, parts, len(state.parts))
    if ruled:
        folder.write_json(file_name(RULED, group, "json"), ruled.model_dump(mode="json"))
    return state.done("judge")

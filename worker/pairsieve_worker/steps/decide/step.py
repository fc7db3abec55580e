"""Judges a job from its ledger. It asks for the measurements and captions that it lacks, or writes the verdicts."""

from functools import partial

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.holdings import Holdings
from pairsieve_worker.dedup.matching import Matching, matches_folder
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stored import refs
from pairsieve_worker.export.lines import JobLines
from pairsieve_worker.steps.decide.completeness import ask_for_measurements, check_basis, judge_and_find_gaps
from pairsieve_worker.steps.decide.divided.parts import parts_of
from pairsieve_worker.steps.decide.divided.surveying import begin
from pairsieve_worker.steps.decide.publishing import publish_verdicts
from pairsieve_worker.steps.decide.ruling import rule
from pairsieve_worker.steps.decide.sheets import add_captions, add_parent_sides, caption_files, read_chunks
from pairsieve_worker.steps.recaption import ask_for_captions
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.takedown.keep_out import keep_out
from pairsieve_worker.steps.task import Outcome, Task


def decide(task: Task, resources: Resources, _token: str = "", asked_for: str = "") -> Outcome:
    spec, ledger = task.spec, task.ledger
    task.announce(step="decide")
    keep_out(ledger, context := resources.context(spec.recipe, spec.limits, task.checkpoint))
    if len(parts := parts_of(ledger)) > 1:
        return begin(task, parts, asked_for)
    read = read_chunks(ledger, range(len(ledger.parts())))
    judgement = Judgement(sheet := read.sheet, spec.recipe, whole=True)
    if outcome := ask_for_measurements(task, [judge_and_find_gaps(judgement, read)], asked_for):
        return outcome
    captions, notes = caption_files(ledger)
    check_basis(spec, notes := [*read.notes, *notes])
    add_captions(ledger, sheet, captions)
    add_parent_sides(ledger, sheet)
    holdings = Holdings(ledger)
    reader = RowReader(ledger.parts(), partial(refs, ledger, sheet))
    matching = Matching(reader, ledger.files / matches_folder(spec.recipe), holdings, context, judgement)
    table, ruled = rule(ledger, judgement, matching, context)
    if not ruled:
        return ask_for_captions(task, lambda: [table])
    return publish_verdicts(task, ruled, JobLines(lambda: [table], spec.recipe.export), notes, holdings.version)

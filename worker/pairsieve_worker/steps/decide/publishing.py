"""Writes a job's verdicts, and what its last steps need. It holds a batch of the lines at a time."""

from pairsieve.jobs.ledger import outputs
from pairsieve.jobs.redis.identity import VERSION
from pairsieve.jobs.signed_files import without_users_own
from pairsieve_worker.dedup.holdings import Holdings
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.engine.stored import Notes
from pairsieve_worker.export import write_verdicts
from pairsieve_worker.export.lines import JobLines, JobVerdicts
from pairsieve_worker.report.figures import build_report
from pairsieve_worker.report.selection import with_selection
from pairsieve_worker.steps.decide.completeness import measured_by
from pairsieve_worker.steps.decide.ruling import Ruled
from pairsieve_worker.steps.enter import write_entries
from pairsieve_worker.steps.export import write_requests
from pairsieve_worker.steps.report import PendingReport
from pairsieve_worker.steps.task import Outcome, Task


def publish_verdicts(task: Task, ruled: Ruled, lines: JobLines, notes: list[Notes], seen: int) -> Outcome:
    """`seen` is the version of the job's collection that they hold for."""
    spec, ledger = task.spec, task.ledger
    token = fingerprint_of([task.name, _clear_other_decision(task, ruled.digest), seen])
    pairs = {split or None: count for split, count in ruled.pairs.items()}
    shards = write_requests(task, token, lines, pairs, ruled.has_other_captions)
    write_verdicts(ledger.out, JobVerdicts(lines), spec.recipe.export)
    report = with_selection(build_report(ledger, ruled.tally, notes, shards), ruled.balance, ruled.splits)
    member, segments = None, 0
    # A job that has gone wrong must not take another's place in a collection.
    if spec.collection and not ((spec.parent or spec.replaces) and report.errors):
        member = Holdings(ledger).member(ruled.entries_digest, ruled.entries, sorted(ruled.relies_on))
        segments = write_entries(task, token, lines)
    PendingReport(report=report, member=member, seen=seen).write(task, token)
    counts = {"illustrate": 1, "export": shards, "enter": segments}
    return Outcome(
        add=[f"{step}:{number}:{token}" for step, count in counts.items() for number in range(count)],
        set={"step": "export", "total:export": report.kept, "done:export": 0, "then": f"report:{token}"},
        count={"seconds:stage:dedup": ruled.seconds},
    )


def _clear_other_decision(task: Task, verdicts: str) -> str:
    """A changed collection, head or version can change the output. Files written before that must then go."""
    recipe, files = task.spec.recipe, task.ledger.files
    decided = task.spec.decisions and task.spec.decisions.file
    digest = fingerprint_of([verdicts, measured_by(recipe), decided, VERSION])
    if files.has("decision.json") and files.read_json("decision.json")["digest"] != digest:
        task.checkpoint(now=True)
        for name in without_users_own(task.ledger.out, outputs(task.spec.recipe)):
            task.ledger.out.remove(name)
        files.remove("decision.json")
    files.write_json("decision.json", {"digest": digest})
    return digest

"""What `decide` does about a ledger that is not yet whole."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel

from pairsieve.errors import Conflict
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import Recipe
from pairsieve.recipe.heads.aesthetic import find_head
from pairsieve_worker import stages
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.measuring import sift
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.engine.stored import Notes, check_one_revision, fingerprints
from pairsieve_worker.steps.decide.sheets import Chunks
from pairsieve_worker.steps.landmarks import folder_of
from pairsieve_worker.steps.task import Outcome, Task


class Gaps(BaseModel):
    """What some chunks lack: one more try, or what a changed head, model or version has made out of date."""

    chunks: list[int]
    rows: int
    digest: str
    missed: dict[str, list[int]]  # folders that a worker did not see, with the chunks that name them
    seen: set[str]  # those of them, and of other chunks' missed ones, that an image was loaded from


def judge_and_find_gaps(judgement: Judgement, read: Chunks, missed_elsewhere: Iterable[str] = ()) -> Gaps:
    """Takes the judgement through the stages that judge a pair by itself."""
    sheet = read.sheet
    wanting = read.outdated | (sheet.numbers("provisional") > 0)
    sift(judgement, stages.active(judgement.recipe), lambda _stage, _measure, rows: wanting.put(rows, True))
    missed: dict[str, set[int]] = defaultdict(set)
    rows = np.flatnonzero((sheet.numbers("no_folder") > 0) & sheet.present("uri"))  # all see the ledger's own files
    for uri, chunk in zip(sheet.values("uri", rows), read.chunk[rows].tolist(), strict=True):
        missed[folder_of(uri)].add(chunk)
    if seen := {*missed, *missed_elsewhere}:
        seen &= set(map(folder_of, sheet.column("uri").filter(sheet.present("sha256")).drop_null().to_pylist()))
    return Gaps(
        chunks=np.unique(read.chunk[wanting]).tolist(),
        rows=wanting.sum(),
        digest=hashlib.sha256(np.packbits(wanting).tobytes()).hexdigest(),
        missed={folder: sorted(chunks) for folder, chunks in missed.items()},
        seen=seen,
    )


def ask_for_measurements(task: Task, gaps: list[Gaps], asked_for: str) -> Outcome | None:
    """None if the ledger is whole. A folder that only some workers saw is looked for again."""
    spec, token, seen = task.spec, uuid.uuid4().hex[:16], {folder for some in gaps for folder in some.seen}
    missed = [
        (folder, chunk) for some in gaps for folder in sorted(seen & {*some.missed}) for chunk in some.missed[folder]
    ]
    if not (chunks := sorted({chunk for some in gaps for chunk in some.chunks} | {chunk for _, chunk in missed})):
        return None
    # A file that is looked for again is provisional every other time, so its chunk's digest never settles.
    need = fingerprint_of([chunks, missed or [some.digest for some in gaps], measured_by(spec.recipe)])
    if need == asked_for and missed:
        raise Conflict(f"Only some workers can see {missed[0][0]}. Mount it on every worker, and resume.")
    if need == asked_for:
        raise Conflict(
            f"{sum(some.rows for some in gaps):,} rows were measured again, and still not as this worker would measure "
            "them. Give all workers the same heads and model folders, and resume."
        )
    task.checkpoint(now=True)
    task.store.board.downloads.forget(spec.id)  # or chunks would reuse the failed downloads instead of trying again
    return Outcome(add=[f"measure:{chunk}:{token}" for chunk in chunks], set={"then": f"decide:{token}:{need}"})


def check_basis(spec: JobSpec, notes: list[Notes]) -> None:
    """That a whole ledger's measurements and thresholds belong together."""
    _check_threshold(spec)
    check_one_revision(model for note in notes for model in note.models.values())


def _check_threshold(spec: JobSpec) -> None:
    options, clip = spec.recipe.aesthetic, spec.recipe.clip
    takes_the_heads = options.enabled and options.score == "head" and options.head and not options.keep_top
    if takes_the_heads and spec.changes.get("aesthetic", {}).get("min_score") is None:
        now = find_head(options.head, clip.model, clip.pretrained).min_score or 0
        if now != options.min_score:
            raise Conflict(
                f"The head {options.head} has changed, and its threshold with it, from {options.min_score:g} to "
                f"{now:g}. Put it back and resume, or curate afresh."
            )


def measured_by(recipe: Recipe) -> dict[str, str]:
    return fingerprints(stages.measures(recipe, stages.active(recipe)))

"""Lays a person's decisions over the recipe's verdicts.

They come last, so that a keep or a drop moves no cut-off, cluster or cap, and with it no other pair.
"""

import numpy as np
import pyarrow as pa

from pairsieve.schema.decisions import COPY_OF_DROPPED, DROPPED, STAGE
from pairsieve_worker.dedup.matching import Matching
from pairsieve_worker.dedup.winners import Winners
from pairsieve_worker.engine.decided import ACTION, CAPTION, WITH_COPIES, decided, marked
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.stages import recaption
from pairsieve_worker.text.word_count import count_words

_DROPPED = "A decision drops the pair."
_OF_THE_OLD_CAPTION = ["flaw", "language", "clip_score", "cosine", "agreement"]
_OF_THE_OLD_CAPTION += ["synthetic_caption", "synthetic_clip_score"]


def withdraw_dropped(judgement: Judgement) -> None:
    """Before dedup. A pair that was out already when it was decided must not win now, and take its copies with it."""
    if ACTION in (sheet := judgement.sheet):
        judgement.enter(STAGE, judgement.alive)
        judgement.drop(DROPPED, decided(sheet, "drop") & (sheet.numbers(WITH_COPIES) == 0), _DROPPED)


def overrule(judgement: Judgement, winners: Winners, matching: Matching) -> None:
    """After `choose_winners`. A pair that it keeps may lack its new caption: see `uncaptioned`."""
    if ACTION not in (sheet := judgement.sheet):
        return
    keeps, drops = decided(sheet, "keep"), decided(sheet, "drop")
    _drop_copies(judgement, winners, _dropped_copy_of_each(judgement, winners, matching), ~keeps & ~drops)
    judgement.enter(STAGE, judgement.alive)
    judgement.drop(DROPPED, drops, _DROPPED)
    _keep(judgement, keeps & ~judgement.alive & ~sheet.equals("problem_stage", "read"))
    spared = judgement.overruled_by >= 0
    winners.spared = set(np.flatnonzero(spared).tolist())
    winners.recaptioned |= spared & recaption.rule(judgement).wanted & recaption.worth_writing(judgement)


def edit_captions(judgement: Judgement) -> None:
    """Last, since the stages have measured the old caption. Nothing that they found in it stays."""
    sheet = judgement.sheet
    if len(rows := np.flatnonzero(edited := judgement.edited)):
        captions = sheet.values(CAPTION, rows)
        sheet.fill(rows, pa.table({"caption": captions, "words": pa.array(map(count_words, captions), pa.int32())}))
        sheet.clear(edited, pa.schema((name, sheet.column(name).type) for name in _OF_THE_OLD_CAPTION if name in sheet))
        judgement.rescued = judgement.rescued & ~edited


def _dropped_copy_of_each(judgement: Judgement, winners: Winners, matching: Matching) -> np.ndarray:
    """For each row, the one that stood for its image and that a decision drops, or -1."""
    sheet, numbers = judgement.sheet, np.arange(len(judgement.sheet))
    unjudged = decided(sheet, "drop") & ~sheet.present(WITH_COPIES)
    gone = (marked(sheet, WITH_COPIES) & sheet.equals("load_status", "ok")) | (unjudged & judgement.alive)
    original, options = winners.original, judgement.recipe.dedup
    if (gone & ~judgement.alive).any() and options.compares_images:
        # Another recipe has dropped it since, so dedup has not looked for its copies.
        rows, original = np.flatnonzero(judgement.alive | (original >= 0) | gone), np.full(len(numbers), -1)
        original[rows] = matching.choose(rows).original
    groups, dropped = np.where(original >= 0, original, numbers), np.full(len(numbers), -1)
    dropped[groups[gone]] = numbers[gone]
    return np.asarray(dropped[groups])


def _drop_copies(judgement: Judgement, winners: Winners, dropped: np.ndarray, undecided: np.ndarray) -> None:
    copies = (dropped >= 0) & undecided & (judgement.alive | (winners.original >= 0))
    winners.original = np.where(copies, dropped, winners.original)
    judgement.bar(
        STAGE,
        COPY_OF_DROPPED,
        copies,
        lambda row: f"The same image as '{judgement.sheet.value('key', dropped[row])}', which a decision drops.",
    )


def _keep(judgement: Judgement, rows: np.ndarray) -> None:
    """Not without an image, nor with faces that cannot be hidden. That, and not the first drop, is then the verdict."""
    sheet = judgement.sheet
    failed = rows & sheet.failed_to_load() & ~judgement.barred
    for reason in sorted(sheet.column("load_status").filter(failed).unique().to_pylist()):
        judgement.bar(
            "load", reason, failed & sheet.equals("load_status", reason), lambda row: sheet.value("load_detail", row)
        )
    unknown = rows & sheet.present("face_problem") & ~judgement.barred
    judgement.bar("faces", "unknown_faces", unknown, lambda row: sheet.value("face_problem", row))
    judgement.spare(rows)

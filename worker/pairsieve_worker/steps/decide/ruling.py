"""The stages that weigh rows against each other, on a sheet that has all rows which can matter to its own."""

import hashlib
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.uploads import details_as_uploaded
from pairsieve.schema.report import BalanceFigures, SplitFigures
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.matching import Matching
from pairsieve_worker.dedup.winners import Winners, choose_winners, uncaptioned
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.export.contacts import redacted
from pairsieve_worker.export.edits import blur_digest
from pairsieve_worker.export.lines import aside_of, lines_of, splits_of
from pairsieve_worker.export.metadata import has_other_captions
from pairsieve_worker.export.sharding import has_shards
from pairsieve_worker.export.verdicts import build_verdicts
from pairsieve_worker.report.tally import Tally, tally_of
from pairsieve_worker.selection.balance.judge import Balancer
from pairsieve_worker.selection.decisions import edit_captions, overrule, withdraw_dropped
from pairsieve_worker.steps.decide.sheets import parent_sides
from pairsieve_worker.steps.recaption import request_for

_ROWS_PER_DIGEST = 65_536


class Ruled(BaseModel):
    """What there is to say of some rows besides their lines."""

    tally: Tally
    digest: str  # of what decides their output
    pairs: Counter[str]  # kept, by split; under "" in a job without splits
    has_other_captions: bool
    entries: int  # for the job's collection
    entries_digest: str
    relies_on: set[str]
    seconds: float  # of dedup
    balance: BalanceFigures | None = None
    splits: SplitFigures | None = None

    def add(self, other: "Ruled") -> None:
        self.tally.add(other.tally)
        self.digest = fingerprint_of([self.digest, other.digest])
        self.pairs += other.pairs
        self.has_other_captions |= other.has_other_captions
        self.entries += other.entries
        self.entries_digest = fingerprint_of([self.entries_digest, other.entries_digest])
        self.relies_on |= other.relies_on
        self.seconds += other.seconds


def rule(
    ledger: Ledger, judgement: Judgement, matching: Matching, context: MeasureContext, is_all: bool = True
) -> tuple[pa.Table, Ruled | None]:
    """The rows' lines, or else the request for the new captions that they lack, and None."""
    recipe, sheet = judgement.recipe, judgement.sheet
    balancer = Balancer(judgement, matching.reader, context.checkpoint) if recipe.balance.enabled else None
    withdraw_dropped(judgement)
    winners = choose_winners(judgement, matching, balancer)
    if not len(uncaptioned(judgement, winners.recaptioned)):
        overrule(judgement, winners, matching)
    if len(rows := uncaptioned(judgement, winners.recaptioned)):
        return request_for(sheet, rows, recipe), None

    splits = _split(ledger, judgement, winners, context) if recipe.export.splits else None
    edit_captions(judgement)
    verdicts = build_verdicts(judgement, winners, parent_sides(sheet))
    verdicts = redacted(details_as_uploaded(verdicts, ledger.data), recipe.export)
    enters = matching.entering() if ledger.spec.collection else np.zeros(len(sheet), bool)
    entry = {"entry_key": verdicts["key"], "entry_caption": sheet.column("caption")} if ledger.spec.collection else {}
    lines = lines_of(verdicts, judgement, winners, pa.table({"enters": enters, **entry}), hash_names=not is_all)
    kept_in = splits_of(verdicts, recipe.export).filter(judgement.alive).fill_null("")
    return lines, Ruled(
        tally=tally_of(judgement, winners, verdicts),
        digest=fingerprint_of([_digest(verdicts, bool(splits)), blur_digest(judgement)]),
        pairs=Counter({entry["values"]: entry["counts"] for entry in pc.value_counts(kept_in).to_pylist()}),
        has_other_captions=has_shards(recipe.export) and has_other_captions(aside_of(lines)),
        entries=enters.sum(),
        entries_digest=hashlib.sha256(verdicts["row"].to_numpy()[enters]).hexdigest()[:16],
        relies_on=set(winners.relies_on),
        seconds=matching.seconds,
        balance=balancer.figures() if balancer else None,
        splits=splits,
    )


def _split(ledger: Ledger, judgement: Judgement, winners: Winners, context: MeasureContext) -> SplitFigures:
    from pairsieve_worker.selection.splits.judge import split_pairs  # SciPy is slow to import

    return split_pairs(ledger, judgement, winners.original, dedup_context(context))


def _digest(verdicts: pa.Table, has_splits: bool) -> str:
    digest = hashlib.sha256(" ".join(verdicts.column_names).encode())
    deciding = verdicts.select(["reason", "duplicate_of", "duplicate_of_job", "text", *["split"] * has_splits])
    for batch in deciding.to_batches(_ROWS_PER_DIGEST):
        lines = pc.binary_join_element_wise(*batch.columns, "", "\0", null_handling="replace")
        digest.update("".join(lines.to_pylist()).encode())
    return digest.hexdigest()[:16]

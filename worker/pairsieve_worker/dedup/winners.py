"""The dedup stage's verdicts. It follows the filters, so the winner, the copy that stays, has passed them all."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pairsieve_worker.dedup.matching import Matching
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.stages import recaption


@dataclass
class Winners:
    original: np.ndarray  # for each row, the row of the kept copy that it is dropped for, or -1
    recaptioned: np.ndarray  # the rows whose new caption counts
    held: dict[int, tuple[str, str, str]] = field(default_factory=dict)  # see `holdings.find_held`
    comparisons: int = 0
    spared: set[int] = field(default_factory=set)  # rows that a decision keeps all the same

    @property
    def relies_on(self) -> list[str]:
        """The jobs whose images this one's were dropped for."""
        return sorted({job for row, (_, job, _) in self.held.items() if row not in self.spared})

    @classmethod
    def none(cls, rows: int) -> "Winners":
        return cls(np.full(rows, -1), np.zeros(rows, bool))


class Balance(Protocol):
    """The stage between dedup and recaption."""

    def turns_away(self, leads: np.ndarray, original: np.ndarray) -> np.ndarray:
        """The rows that it will drop, if `leads` are the winners."""

    def judge(self) -> None: ...


def uncaptioned(judgement: Judgement, rows: np.ndarray) -> np.ndarray:
    """Those of `rows` that the ledger lacks a new caption for, or one of its scores."""
    if not rows.any():
        return np.flatnonzero(rows)
    lacks = [measure.lacks(judgement.sheet) for measure in recaption.measures(judgement.recipe)]
    return np.flatnonzero(rows & recaption.worth_writing(judgement) & np.any(lacks, axis=0))


def choose_winners(judgement: Judgement, matching: Matching, balance: Balance | None = None) -> Winners:
    """Judge the dedup, balance and recaption stages.

    A winner that is then dropped, for a repeated caption or a failed new one, makes way for the next copy. If that
    needs captions which the ledger lacks, this returns early: see `uncaptioned`.
    """
    options, winners = judgement.recipe.dedup, Winners.none(len(judgement.sheet))
    judgement.enter("dedup", judgement.alive)
    if options.compares_images:
        _drop_placeholders(judgement, matching)
        winners.held = matching.in_collections(np.flatnonzero(judgement.alive))
        drop_held(judgement, winners)
    ruling = recaption.rule(judgement)
    failed = np.zeros(len(judgement.sheet), bool)
    while True:
        eligible = judgement.alive & ~failed
        winners.original, exact = np.full(len(eligible), -1), np.zeros(len(eligible), bool)
        if options.compares_images and eligible.any():
            choice = matching.choose(np.flatnonzero(eligible))
            winners.original[eligible], exact[eligible] = choice.original, choice.exact
            winners.comparisons = max(winners.comparisons, choice.comparisons)
        is_copy, leads = winners.original >= 0, eligible & (winners.original < 0)
        if options.enabled and _drop_repeats(judgement, leads, winners.original) and is_copy.any():
            continue
        leads &= judgement.alive
        if balance:
            leads &= ~balance.turns_away(leads, winners.original)
        winners.recaptioned |= leads & ruling.wanted
        if len(uncaptioned(judgement, winners.recaptioned)):
            return winners
        if not (leads & ruling.fails).any():
            break
        # All the runners-up get their captions together, or a thousand copies would take a thousand rounds.
        winners.recaptioned |= is_copy & (leads & ruling.fails)[winners.original] & ruling.wanted
        if len(uncaptioned(judgement, winners.recaptioned)):
            return winners
        failed = winners.recaptioned & ruling.fails
    winners.recaptioned &= recaption.worth_writing(judgement)
    _drop_copies(judgement, winners.original, exact)
    if balance:
        balance.judge()
    if judgement.recipe.recaption.enabled:
        judgement.enter("recaption", judgement.alive)
        recaption.judge(judgement)
    return winners


def drop_held(judgement: Judgement, winners: Winners) -> None:
    def detail(row: int) -> str:
        key, _, collection = winners.held[row]
        return f"The collection '{collection}' had this image already, as '{key}'."

    if winners.held:
        judgement.enter("dedup", judgement.alive)
        judgement.drop("in_collection", np.isin(np.arange(len(judgement.sheet)), list(winners.held)), detail)


def _drop_placeholders(judgement: Judgement, matching: Matching) -> None:
    if limit := judgement.recipe.dedup.placeholder_captions:
        counts = matching.placeholders(limit)
        judgement.drop(
            "placeholder",
            counts > 0,
            lambda row: f"The image arrives under {counts[row]} unrelated captions; from {limit}, it is a placeholder.",
        )


def _drop_repeats(judgement: Judgement, leads: np.ndarray, original: np.ndarray) -> bool:
    """The first rows with a caption stay. Copies of the others that have the same caption go with them."""
    most = judgement.recipe.dedup.max_caption_repeats
    if not most or not leads.any():
        return False
    captions = judgement.sheet.column("caption").combine_chunks().dictionary_encode().indices.to_numpy()
    rows = np.flatnonzero(leads & ~judgement.rescued & ~judgement.edited)
    rows = rows[np.argsort(captions[rows], kind="stable")]
    over = np.zeros(len(leads), bool)
    over[rows[most:]] = captions[rows[most:]] == captions[rows[:-most]]
    over |= (original >= 0) & over[original] & (captions == captions[original]) & ~judgement.edited
    judgement.drop("repeated_caption", over, f"The caption is already on as many kept pairs as allowed, {most}.")
    return bool(over.any())


def _drop_copies(judgement: Judgement, original: np.ndarray, exact: np.ndarray) -> None:
    copies = np.flatnonzero(original >= 0)
    keys = dict(zip(copies.tolist(), judgement.sheet.values("key", original[copies]), strict=True))
    judgement.drop("exact_copy", exact, lambda row: f"The same file as '{keys[row]}'.")
    judgement.drop("near_copy", original >= 0, lambda row: f"The same image as '{keys[row]}'.")

"""Which rows are still in, and why the others are out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.consensus import Consensus, Cut
from pairsieve_worker.engine.decided import WITH_COPIES, decided, edited, marked
from pairsieve_worker.engine.input_numbers import Numbers, input_numbers
from pairsieve_worker.engine.sheet import Sheet

Detail = Callable[[int], str]
_JUDGES_OF_CAPTIONS = ("caption", "language", "clip")


@dataclass(frozen=True)
class Drop:
    stage: str
    reason: str
    detail: Detail  # called only for verdicts that are written


class Judgement:
    """A row's first drop stands.

    Only one that knows the `whole` job can cut by `keep_top`: its sheet has all rows, or it is given a `consensus`.
    """

    def __init__(
        self,
        sheet: Sheet,
        recipe: Recipe,
        whole: bool = False,
        may_rescue: bool = True,
        consensus: Consensus | None = None,
    ) -> None:
        self.sheet = sheet
        self.recipe = recipe
        self.whole = whole or consensus is not None
        self.signs = dict(consensus.signs if consensus else {})  # with those that this sheet shows
        self.open_cut: Cut | None = None  # the first that the consensus has not settled
        self._consensus = consensus
        self.alive = np.ones(len(sheet), bool)
        self.rescued = np.zeros(len(sheet), bool)
        self.drops: list[Drop] = []
        self.dropped_by = np.full(len(sheet), -1)  # each row's place in `drops`
        self.reached: dict[str, np.ndarray] = {}  # the rows that each stage has looked at
        self.edited = edited(sheet)  # a decision gives the caption, so the old one cannot drop the row
        self.followed = decided(sheet, "keep") | marked(sheet, WITH_COPIES)  # measured even once they are out
        self.measured: dict[str, np.ndarray] = {}  # the rows that each stage has reached or followed
        self.overruled_by = np.full(len(sheet), -1)  # the place in `drops` of the one that a decision has undone
        self.barred = np.zeros(len(sheet), bool)
        self.cutoffs: dict[str, float] = {}
        self.unscored: dict[str, int] = {}
        self._may_rescue = may_rescue and recipe.recaption.enabled
        self._stage = ""

    def enter(self, stage: str, rows: np.ndarray) -> None:
        """Begin a stage, which judges `rows`."""
        self._stage = stage
        self.reached[stage] = rows

    def rescue(self, rows: np.ndarray) -> None:
        """Let these rows go on without a usable caption, if they can get a new one."""
        self.rescued = self.rescued | (rows & self.alive & self._may_rescue)

    def drop(self, reason: str, failed: np.ndarray, detail: Detail | str) -> None:
        failed = failed & self.alive & self.reached[self._stage]
        if self._stage in _JUDGES_OF_CAPTIONS:
            self.rescued, failed = self.rescued | (failed & self.edited), failed & ~self.edited
        self._record(self._stage, reason, failed, detail)

    def bar(self, stage: str, reason: str, rows: np.ndarray, detail: Detail | str) -> None:
        """Drop rows for good: this takes the place of an earlier drop, and no decision undoes it."""
        self._record(stage, reason, rows & ~self.barred, detail)
        self.barred = self.barred | rows

    def spare(self, rows: np.ndarray) -> None:
        """Undo these rows' drops."""
        rows = rows & ~self.alive & ~self.barred
        self.overruled_by[rows], self.dropped_by[rows] = self.dropped_by[rows], -1
        self.alive = self.alive | rows

    @property
    def overruled(self) -> np.ndarray:
        """The rows that only a decision keeps."""
        return np.asarray(self.alive & (self.overruled_by >= 0))

    def _record(self, stage: str, reason: str, rows: np.ndarray, detail: Detail | str) -> None:
        if rows.any():
            self.dropped_by[rows] = len(self.drops)
            self.drops.append(Drop(stage, reason, (lambda _: detail) if isinstance(detail, str) else detail))
            self.alive = self.alive & ~rows

    def drop_as_told(self, reason_column: str, detail_column: str, failed: np.ndarray) -> None:
        """Drop rows whose reason and detail stand in the sheet."""
        for reason in sorted(self.sheet.column(reason_column).filter(failed).unique().to_pylist()):
            rows = failed & self.sheet.equals(reason_column, reason)
            self.drop(reason, rows, lambda row: str(self.sheet.value(detail_column, row)))

    def cut(
        self,
        column: str,
        reason: str,
        label: str,
        limit: float | None,
        keep_top: float | None,
        sign: int = 1,
        rescues: bool = False,
    ) -> None:
        """Drop scores under `limit` (over it, where `sign` is -1) or outside the `keep_top` fraction. Ties stay.

        With `rescues`, such a row goes on without its caption where it can get a new one.
        """
        scores = self.sheet.numbers(column)
        judged, share = sign * scores[self.reached[self._stage] & ~np.isnan(scores)], ""
        last = self._last_kept(Cut(self._stage, keep_top, judged)) if keep_top and self.whole else None
        if last is not None and (limit is None or last > sign * limit):
            limit, share = sign * last, f", the cut-off that keeps {keep_top:.4g} of the rows"
        if limit is not None:
            self.cutoffs[self._stage] = limit
            side = "under" if sign > 0 else "over"
            # A row with no score yet stays in, so that it gets one; `decide` goes no further until it has.
            failed = self.reached[self._stage] & self.sheet.present(column) & ~(sign * scores >= sign * limit)
            self.rescue(failed & rescues)
            self.drop(
                reason,
                failed & ~(self.rescued & rescues),
                lambda row: (
                    f"{label} is not a number."
                    if np.isnan(scores[row])
                    else f"{label} {scores[row]:.4g} is {side} {limit:.4g}{share}."
                ),
            )

    def _last_kept(self, cut: Cut) -> float | None:
        if self._consensus is None:
            return cut.last_kept
        if cut.stage not in self._consensus.last_kept:
            self.open_cut = self.open_cut or cut
        return self._consensus.last_kept.get(cut.stage)

    def input_numbers(self, name: str) -> Numbers:
        numbers = input_numbers(self.sheet, name, self.whole, self.signs.get(name, frozenset()))
        self.signs[name] = numbers.signs
        return numbers

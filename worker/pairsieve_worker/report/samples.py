"""Chooses the rows that the page shows, the same ones every time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TypeVar

import numpy as np
import pyarrow as pa

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.search.verdict_file import VerdictFile
from pairsieve.jobs.verdict_batches import stored_batches
from pairsieve_worker.engine.sheet import Sheet

Name = TypeVar("Name", bound=Hashable)
MOST_PICKED = 36  # of one group
_STRETCHES = 8
_STRETCH_ROWS = 250


class Candidates:
    """Counts a group's rows, and keeps those that may be shown: the handy ones, and the first few of the others."""

    def __init__(self, handy: np.ndarray) -> None:
        self.count, self._all_handy = 0, handy
        self._handy = self._others = np.empty(0, int)

    def add(self, rows: np.ndarray) -> None:
        """They ascend, also from call to call."""
        if not len(rows):
            return
        self.count += len(rows)
        start, stop = np.searchsorted(self._all_handy, [rows[0], rows[-1] + 1])
        is_handy = np.isin(rows, self._all_handy[start:stop])
        self._handy = np.append(self._handy, rows[is_handy])
        self._others = np.append(self._others, rows[~is_handy][: MOST_PICKED - len(self._others)])

    def among(self, count: int) -> np.ndarray:
        """The handy ones, filled up to `count` with the first of the others."""
        return np.union1d(self._handy, self._others[: max(0, count - len(self._handy))])

    def pick(self, count: int) -> list[int]:
        return spread(self.among(count), count)


class Sampler:
    """Reading one thumbnail costs as much as reading the hundreds around it.

    So samples come from a few stretches of rows, spread over the job, wherever those hold enough.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._file, plan = ledger, VerdictFile(ledger), ledger.read_plan()
        bounds = np.cumsum([0, *(plan.chunks if plan else [])])
        if (rows := bounds[-1]) <= _STRETCHES * _STRETCH_ROWS:
            self.handy = np.arange(rows)
        else:
            stretches = np.add.outer(spread(bounds[:-1], _STRETCHES), np.arange(_STRETCH_ROWS))
            self.handy = np.unique(stretches[stretches < rows])

    def batches(self, columns: list[str]) -> Iterator[pa.Table]:
        """With `row`. An older job lacks some, and its input may have a column of such a name."""
        return iter(stored_batches(self._ledger.out)([name for name in ["row", *columns] if name in self._file]))

    def groups(
        self, columns: list[str], find: Callable[[Sheet], Mapping[Name, np.ndarray]]
    ) -> defaultdict[Name, Candidates]:
        """One pass over the verdicts. `find` gives each group's rows of a batch, as a mask or by their places."""
        groups = defaultdict[Name, Candidates](lambda: Candidates(self.handy))
        for batch in self.batches(columns):
            rows = batch["row"].to_numpy()
            for name, found in find(Sheet(batch)).items():
                groups[name].add(rows[found])
        return groups


def by_cause(stages: pa.ChunkedArray, reasons: pa.ChunkedArray, where: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
    """The places at which `where` is true, for each stage and reason."""
    table = pa.table({"stage": stages, "reason": reasons, "place": np.arange(len(where))}).filter(where)
    groups = table.group_by(["stage", "reason"], use_threads=False).aggregate([("place", "list")])
    causes = zip(groups["stage"].to_pylist(), groups["reason"].to_pylist(), strict=True)
    return {cause: places.values.to_numpy() for cause, places in zip(causes, groups["place_list"], strict=True)}


def spread(values: np.ndarray, count: int) -> list[int]:
    """At most `count`, evenly from the first to the last."""
    chosen: list[int] = values[np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)].tolist()
    return chosen

"""A score's histogram and examples, gathered a batch at a time."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pairsieve.web.scales import Scale
from pairsieve_worker.report.samples import Candidates, spread

_MOST_BARS = 60
_STOPS_PER_BAR = 10
_NEAREST = 3
_ALONG = 14


@dataclass
class Extent:
    rows: Candidates
    low: float = math.inf
    high: float = -math.inf

    def add(self, rows: np.ndarray, values: np.ndarray) -> None:
        self.rows.add(rows)
        self.low, self.high = min(self.low, values.min()), max(self.high, values.max())


class Histogram:
    """`under` has, for each stop, the scores on its low side."""

    def __init__(self, score: Scale, extent: Extent, cutoff: float) -> None:
        self._cutoff, self._handy = cutoff, extent.rows.among(_ALONG)
        self._side: Literal["left", "right"] = "left" if score.sign > 0 else "right"
        ends = np.clip([min(extent.low, cutoff), max(extent.high, cutoff)], -score.bound, score.bound)
        self.edges = edges = _round_steps(*ends)
        evenly = np.linspace(edges[0], edges[-1], (len(edges) - 1) * _STOPS_PER_BAR + 1)
        self.stops = np.union1d(evenly.round(9), [cutoff])
        self.at = int(np.searchsorted(self.stops, cutoff))
        self.bars, self.under = np.zeros(len(edges) - 1, int), np.zeros(len(self.stops), int)
        self._along, self._nearest = list[tuple[float, int]](), list[tuple[float, int]]()

    def add(self, rows: np.ndarray, values: np.ndarray) -> None:
        scores = np.sort(values)
        under = np.searchsorted(scores, self.stops, self._side)
        self.under += under
        self.bars += np.histogram(scores.clip(self.edges[0], self.edges[-1]), self.edges)[0]
        close = scores[_around(under[self.at])]
        near = np.flatnonzero((values >= close[0]) & (values <= close[-1]))
        near = near[np.argsort(values[near], kind="stable")]
        near, handy = near[self._by_the_cutoff(values[near])], np.isin(rows, self._handy)
        nearest = sorted([*self._nearest, *zip(values[near].tolist(), rows[near].tolist(), strict=True)])
        self._nearest = nearest[self._by_the_cutoff([value for value, _ in nearest])]
        self._along += zip(values[handy].tolist(), rows[handy].tolist(), strict=True)

    def _by_the_cutoff(self, ascending: ArrayLike) -> slice:
        return _around(int(np.searchsorted(ascending, self._cutoff, self._side)))

    def examples(self) -> list[int]:
        """By score: the very nearest to the threshold, and others spaced by rank and by value."""
        along = sorted(self._along)
        by_value = np.searchsorted([value for value, _ in along], np.linspace(along[0][0], along[-1][0], _ALONG))
        spaced = [along[place] for place in [*spread(np.arange(len(along)), _ALONG), *by_value]]
        return [row for _, row in sorted({*self._nearest, *spaced})]


def _around(place: int) -> slice:
    return slice(max(0, place - _NEAREST), place + _NEAREST)


def _round_steps(low: float, high: float) -> np.ndarray:
    """From `low` or under to `high` or over, in steps of 1, 2 or 5 times a power of ten."""
    least = max(high - low, 0.01) / _MOST_BARS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first, last = math.floor(low / step), math.ceil(high / step)
    if first == last:
        first, last = (first - 1, last) if last > 0 else (first, last + 1)
    return np.round(np.arange(first, last + 1) * step, 9)

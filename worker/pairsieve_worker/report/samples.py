"""Chooses the rows that the page shows, the same ones every time."""

import numpy as np

_STRETCHES = 8
_STRETCH_ROWS = 250


class Sampler:
    """Reading one thumbnail costs as much as reading the hundreds around it.

    So samples come from a few stretches of rows, spread over the job, wherever those hold enough.
    """

    def __init__(self, chunks: list[int]) -> None:
        self.handy = np.full(sum(chunks), sum(chunks) <= _STRETCHES * _STRETCH_ROWS)
        for start in spread(np.cumsum([0, *chunks])[:-1], _STRETCHES):
            self.handy[start : start + _STRETCH_ROWS] = True

    def among(self, rows: np.ndarray, count: int) -> np.ndarray:
        """The handy ones of `rows`, filled up to `count` with the first of the others."""
        handy = rows[self.handy[rows]]
        return np.union1d(handy, rows[~self.handy[rows]][: max(0, count - len(handy))])

    def pick(self, rows: np.ndarray, count: int) -> list[int]:
        return spread(self.among(rows, count), count)


def spread(values: np.ndarray, count: int) -> list[int]:
    """At most `count`, evenly from the first to the last."""
    chosen: list[int] = values[np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)].tolist()
    return chosen

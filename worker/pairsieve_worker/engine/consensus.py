"""What a stage must know of the whole job in order to judge some of its rows."""

import sys
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel


class Consensus(BaseModel):
    signs: dict[str, frozenset[str]] = {}  # by input column: see `input_numbers`
    last_kept: dict[str, float | None] = {}  # by stage: see `Cut`


class Cut(NamedTuple):
    """A stage's `keep_top`, with the scores that it judges. Higher ones are better."""

    stage: str
    keep_top: float
    scores: np.ndarray

    @property
    def last_kept(self) -> float | None:
        """None where nothing is cut. It is finite, since JSON has no infinity."""
        place = len(self.scores) - max(1, round(self.keep_top * len(self.scores)))
        last = float(np.partition(self.scores, place)[place]) if len(self.scores) else -np.inf
        return None if last == -np.inf else min(last, sys.float_info.max)

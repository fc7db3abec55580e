"""What a stage must know of the whole job in order to judge some of its rows."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict


class Consensus(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")

    signs: dict[str, frozenset[str]] = {}  # by input column: see `input_numbers`
    last_kept: dict[str, float | None] = {}  # by stage: see `Cut`


class Cut(NamedTuple):
    """A stage's `keep_top`, with the scores that it judges. Higher ones are better."""

    stage: str
    keep_top: float
    scores: np.ndarray

    @property
    def last_kept(self) -> float | None:
        place = len(self.scores) - max(1, round(self.keep_top * len(self.scores)))
        return float(np.partition(self.scores, place)[place]) if len(self.scores) else None

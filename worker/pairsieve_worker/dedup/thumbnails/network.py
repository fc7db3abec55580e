"""The small fitted model that says whether two thumbnails show one picture. benchmarks/fit_judge.py fits it."""

from dataclasses import dataclass
from functools import cache

import orjson
import torch
from torch import Tensor

from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.methods import WEIGHTS
from pairsieve_worker.dedup.thumbnails.filters import finished


@dataclass(frozen=True)
class Network:
    """A few nets with one hidden layer. Each layer is (nets, inputs + 1, outputs), with the biases last."""

    names: list[str]
    hidden: Tensor
    output: Tensor

    def same(self, features: dict[str, Tensor]) -> Tensor:
        return self.odds(torch.stack([features[name] for name in self.names], 1)) > thresholds.MIN_LOG_ODDS

    def odds(self, inputs: Tensor) -> Tensor:
        """The log-odds of a copy, less the nets' spread, which is large for a pair unlike those they were fitted on."""
        each = self.votes(inputs)
        return each.mean(0) - each.std(0)

    def votes(self, inputs: Tensor) -> Tensor:
        units = (inputs @ self.hidden[:, :-1] + self.hidden[:, -1:]).relu()
        return (units @ self.output[:, :-1] + self.output[:, -1:])[..., 0]


@cache
def shipped(device: torch.device) -> Network:
    stored = orjson.loads(WEIGHTS.read_bytes())
    hidden, output = (finished(torch.tensor(stored[layer], device=device)) for layer in ("hidden", "output"))
    return Network(stored["names"], hidden, output)

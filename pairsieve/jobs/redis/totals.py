"""Counters over all jobs, which workers add to and /metrics shows."""

from collections.abc import Mapping
from typing import Any

_KEY = "pairsieve:totals"


class Totals:
    def __init__(self, redis: Any) -> None:
        self._redis = redis

    def add(self, amounts: Mapping[str, float]) -> None:
        with self._redis.pipeline(transaction=False) as pipe:
            for name, amount in amounts.items():
                pipe.hincrbyfloat(_KEY, name, amount)
            pipe.execute()

    def read(self) -> dict[str, float]:
        return {name.decode(): float(value) for name, value in self._redis.hgetall(_KEY).items()}

"""What a stage is: measurements, which hold no threshold, and a judge, which measures nothing."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.models.versions import model_version


@dataclass(frozen=True)
class Measure:
    name: str
    columns: pa.Schema  # the first is null exactly where a row has not been measured
    options: Any  # those that the result depends on, as JSON
    take: Callable[[Batch], Mapping[str, Any]]
    reads_pixels: bool = False
    inputs: Sequence["Measure"] = ()  # the measurements that it is made from
    model: str | None = None  # the name of the one that it runs
    version: int = 1  # raise it with any change of code that can change the result

    def lacks(self, sheet: Sheet) -> np.ndarray:
        return ~sheet.present(self.columns.names[0])

    @property
    def fingerprint(self) -> str:
        """A stored result is reused while this stays the same."""
        model = [self.model, model_version(self.model)] if self.model else None
        return fingerprint_of([self.version, self.options, model, [measure.fingerprint for measure in self.inputs]])


@dataclass(frozen=True)
class Stage:
    name: str
    judge: Callable[[Judgement], None] = lambda judgement: None
    measures: Callable[[Recipe], Sequence[Measure]] = lambda recipe: ()
    skips_rescued: bool = False


def schema_of(measures: Sequence[Measure]) -> pa.Schema:
    return pa.schema(field for measure in measures for field in measure.columns)


def fingerprint_of(options: Any) -> str:
    return hashlib.sha256(orjson.dumps(options, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

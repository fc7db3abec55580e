"""The recipe, models and subprocesses that measurements use."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pairsieve.guards.limits import Limits
from pairsieve.recipe import Recipe
from pairsieve.storage.folder import Folder
from pairsieve_worker.models.registry import Models
from pairsieve_worker.processes.pool import ProcessPool

T = TypeVar("T")


@dataclass
class MeasureContext:
    """What measurements are taken with, for one chunk or one batch of single pairs."""

    recipe: Recipe
    limits: Limits
    models: Models
    processes: ProcessPool
    checkpoint: Callable[[], None] = lambda: None
    files: Folder | None = None  # the job's ledger, for what is attached to it
    embeddings: dict[str, bytes] = field(default_factory=dict)  # by SHA-256, so that identical bytes are embedded once
    counts: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # for timings and metrics

    def on_captions(self, function: Callable[..., T], *args: Any) -> T:
        """In a subprocess. Each loads the word lists, so a job that does nothing else uses one for each core."""
        if self.recipe.load.enabled:
            return self.processes.call(function, *args)
        return self.processes.call_each(function, [args])[0]

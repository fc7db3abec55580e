"""What a measurement is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pairsieve_worker.engine.batch_images import BatchImages
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.sheet import Sheet

if TYPE_CHECKING:
    from pairsieve_worker.images.tensors import ImageTensors


@dataclass(frozen=True)
class Batch:
    """The rows that one measurement is to be taken of."""

    context: MeasureContext
    sheet: Sheet
    rows: np.ndarray
    images: BatchImages

    def values(self, column: str) -> list[Any]:
        return self.sheet.values(column, self.rows)

    def narrowed(self, rows: np.ndarray) -> "Batch":
        return replace(self, rows=rows)

    def over_pictures(self, name: str, measure: Callable[["ImageTensors"], Any]) -> list[Any]:
        """`measure` of the rows' pictures: in one go, or in parts where the GPU's memory is short."""
        count = len(self.rows)
        return self.context.models.device.in_batches(
            name, count, count, lambda part: measure(self.images.pictures(self.rows[part]))
        )

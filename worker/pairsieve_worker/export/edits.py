"""What is done to each kept image besides what the options ask of all."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.export.padding import inner_sizes
from pairsieve_worker.images.blur import Box
from pairsieve_worker.stages import faces


class Edit(NamedTuple):
    blur: Sequence[Box] | None = None
    inner: list[int] | None = None  # the size of the picture, if the file turns out to be padded


UNEDITED = Edit()


def planned_edits(judgement: Judgement) -> pa.Table:
    """For each row, the fields of `Edit`."""
    sheet = judgement.sheet
    inner = inner_sizes(sheet, np.arange(len(sheet))) if judgement.recipe.export.crops_padding else pa.nulls(len(sheet))
    return pa.table({"blur": faces.to_blur(sheet), "inner": inner})


def read_edits(planned: Sheet) -> list[Edit]:
    return [Edit(**row) for row in planned.select(list(Edit._fields)).to_pylist()]


def blur_digest(judgement: Judgement) -> str:
    """Changes with any box of a kept pair, which its verdict does not show."""
    boxes = faces.to_blur(judgement.sheet).filter(judgement.alive)
    counts, edges = pc.list_value_length(boxes).fill_null(0), pc.list_flatten(boxes, recursive=True)
    return hashlib.sha256(counts.to_numpy().tobytes() + edges.to_numpy().tobytes()).hexdigest()[:16]

"""The one image embedding that the aesthetic, clip, safety and dedup stages share."""

from typing import Any

import numpy as np
import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.stages.load import LOAD


def embedding(recipe: Recipe) -> Measure:
    columns = pa.schema({"embedded": pa.bool_(), "embedding": pa.binary()})
    return Measure("embedding", columns, None, _take, reads_pixels=True, inputs=[LOAD], model=recipe.clip.name)


def vectors(batch: Batch) -> np.ndarray:
    """The batch's stored embeddings. Scores are made from these, so a later job gets the same from the ledger."""
    stored = np.frombuffer(b"".join(batch.values("embedding")), np.float16)
    return stored.reshape(len(batch.rows), -1).astype(np.float32)


def _take(batch: Batch) -> dict[str, list[Any]]:
    known, digests = batch.context.embeddings, batch.values("sha256")
    new = {digest: row for digest, row in zip(digests, batch.rows.tolist(), strict=True) if digest not in known}
    if new:
        clip, rows = batch.context.models.clip, np.array(sorted(new.values()))
        parts = batch.narrowed(rows).over_pictures(
            "embedding", lambda pictures: clip.embed_images(pictures.resized(clip.side, clip.crop)).half().numpy()
        )
        known |= zip(batch.sheet.values("sha256", rows), map(bytes, np.concatenate(parts)), strict=True)
    return {"embedded": [True] * len(digests), "embedding": [known[digest] for digest in digests]}


FOR_EXPORT = Stage("export", measures=lambda recipe: [embedding(recipe)])

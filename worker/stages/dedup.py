"""Measures what copies are found by. Choosing among them takes the whole job: see `worker.winners`."""

from functools import partial

import pyarrow as pa

from pairsieve.recipe import Recipe
from worker.copies.fingerprint import image_hash
from worker.measuring import Batch
from worker.stage import Measure, Stage
from worker.stages.embedding import embedding
from worker.stages.load import LOAD


def _hashes(thumbnails: list[bytes], kind: str, size: int) -> dict[str, list[str]]:
    return {"hash": list(map(partial(image_hash, kind=kind, size=size), thumbnails))}


def measures(recipe: Recipe) -> list[Measure]:
    options = recipe.dedup

    def take(batch: Batch) -> dict[str, list[str]]:
        return batch.work.cores.call(_hashes, batch.values("thumbnail"), options.hash, options.hash_size)

    needed = [embedding(recipe)] if options.use_embeddings else []
    if options.method == "hash":
        columns = pa.schema({"hash": pa.string()})
        needed.append(Measure("hash", columns, [options.hash, options.hash_size], take, inputs=[LOAD]))
    return needed


STAGE = Stage("dedup", measures=measures)

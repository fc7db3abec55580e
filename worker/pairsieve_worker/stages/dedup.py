"""Measures what copies are found by. Choosing among them takes the whole job: see `dedup.winners`."""

from functools import partial

import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.images.fingerprint import image_hash
from pairsieve_worker.stages.embedding import embedding
from pairsieve_worker.stages.load import LOAD


def _hashes(thumbnails: list[bytes], kind: str, size: int) -> dict[str, list[str]]:
    return {"hash": list(map(partial(image_hash, kind=kind, size=size), thumbnails))}


def measures(recipe: Recipe) -> list[Measure]:
    options = recipe.dedup

    def take(batch: Batch) -> dict[str, list[str]]:
        return batch.context.processes.call(_hashes, batch.values("thumbnail"), options.hash, options.hash_size)

    needed = [embedding(recipe)] if options.use_embeddings else []
    if options.method == "hash":
        columns = pa.schema({"hash": pa.string()})
        needed.append(Measure("hash", columns, [options.hash, options.hash_size], take, inputs=[LOAD]))
    return needed


STAGE = Stage("dedup", measures=measures)

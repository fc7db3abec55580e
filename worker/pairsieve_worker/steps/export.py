"""Writes one shard."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pairsieve.jobs.layout import Shard
from pairsieve.sources.fetch import read_images
from pairsieve.storage.batching import in_batches
from pairsieve.storage.folder import footer_with
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stored import refs
from pairsieve_worker.export import write_shard
from pairsieve_worker.export.edits import read_edits
from pairsieve_worker.export.lines import PLACES, aside_of, verdicts_of
from pairsieve_worker.export.other_captions import with_other_captions
from pairsieve_worker.export.sharding import has_shards, shards_of
from pairsieve_worker.images.load import unchanged
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

# Each shard's task reads the footer of a whole file, so one file for all would take quadratic time.
_SHARDS_PER_FILE = 32


def write_requests(
    task: Task, token: str, lines: Iterable[pa.Table], pairs: dict[str | None, int], others: bool
) -> int:
    """The kept pairs' verdicts and where their images are, with a row group for each shard. Returns how many shards.

    `pairs` has each split's count, and `others` says whether any pair has other captions.
    """
    options = task.spec.recipe.export
    shards = shards_of(pairs, options.shard_size) if has_shards(options) else []
    requests = (_request(some) for split in pairs for some in in_batches(_kept(lines, split), options.shard_size))
    for start in range(0, len(shards), _SHARDS_PER_FILE):
        part, first = shards[start : start + _SHARDS_PER_FILE], next(requests)
        notes = footer_with({"other_captions": others, "shards": list(map(list, part))})
        with ExitStack() as stack:
            files = [stack.enter_context(task.scratch.create(name)) for name in _request_names(token, start)]
            writers = [
                stack.enter_context(pq.ParquetWriter(file, table.schema.with_metadata(notes), write_statistics=False))
                for file, table in zip(files, first, strict=True)
            ]
            for tables in chain([first], islice(requests, len(part) - 1)):
                task.checkpoint()
                for writer, table in zip(writers, tables, strict=True):
                    writer.write_table(table, len(table))
    return len(shards)


def _kept(lines: Iterable[pa.Table], split: str | None) -> Iterator[pa.Table]:
    for some in lines:
        verdicts = verdicts_of(some)
        yield some.filter(pc.equal(verdicts["split"], split) if split else verdicts["kept"])


def _request(lines: pa.Table) -> tuple[pa.Table, pa.Table]:
    aside = aside_of(lines)
    return with_other_captions(verdicts_of(lines), aside["other_captions"]), aside.select(PLACES)


def _request_names(token: str, shard: int) -> list[str]:
    return [f"{kind}-{token}-{shard // _SHARDS_PER_FILE}.parquet" for kind in ("samples", "images")]


def export(task: Task, resources: Resources, shard: str, token: str) -> Outcome:
    return Outcome(count={"done:export": resources.processes.call(_export, task, int(shard), token)})


def _export(task: Task, shard: int, token: str) -> int:
    spec, (samples_name, images_name) = task.spec, _request_names(token, shard)
    group = shard % _SHARDS_PER_FILE
    with task.scratch.parquet(samples_name) as verdicts, task.scratch.parquet(images_name) as places:
        samples = verdicts.read_row_group(group, use_threads=False).replace_schema_metadata()
        notes = task.scratch.notes(verdicts) or {}  # a job that an earlier version decided may lack any of them
        sheet = Sheet(places.read_row_group(group, use_threads=False))

    def images() -> Iterator[bytes]:
        task.note_pace(0)
        files = read_images(refs(task.ledger, sheet, np.arange(len(sheet))), spec.limits.image_bytes)
        for file, key, digest in zip(files, samples["key"].to_pylist(), samples["sha256"].to_pylist(), strict=True):
            data = unchanged(file, digest, key)
            task.checkpoint()
            yield data

    options, embeddings = spec.recipe.export, None
    if options.embeddings:
        embeddings = RowReader(task.ledger.parts()).matrix(samples["row"].to_numpy(), "embedding", np.float16)
    which = Shard(*notes["shards"][group]) if "shards" in notes else Shard(shard)
    others, edits, max_pixels = notes.get("other_captions", False), read_edits(sheet), spec.limits.image_pixels
    write_shard(task.ledger.out, which, samples, images(), options, max_pixels, embeddings, others, edits)
    task.note_pace(len(samples))
    return len(samples)

"""Collections of made-up images, which are too large to be read whole."""

import numpy as np
import pyarrow as pa

from pairsieve.jobs.collections import Member
from pairsieve.jobs.segments import divided, spans
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.holdings import find_held
from pairsieve_worker.dedup.index.writing import RECORD, store_segment

FILLERS, SEGMENT_ROWS = 5400, 2000


def embedding(seed, away=0.0):
    """With `away`, one that is near it."""
    vector = np.random.default_rng(seed).standard_normal(768)
    vector += away * np.random.default_rng([seed, round(away * 1e6)]).standard_normal(768)
    return (vector / np.linalg.norm(vector)).astype(np.float16).tobytes()


def filler(number, like):
    rng = np.random.default_rng(number)
    hashes = {"sha256": rng.bytes(32).hex(), "phash": rng.bytes(8).hex(), "hash": rng.bytes(8).hex()}
    own = {"embedding": embedding(number), "sketch": rng.bytes(1024) + like["sketch"][-4:]}
    return like | hashes | own | {"key": f"filler{number}", "caption": f"filler {number}"}


def table_of(rows):
    return pa.Table.from_pylist(rows, RECORD)


def join(collection, job, table, context, in_format_1=False):
    name = f"members/{job}/digest"
    member = Member(job=job, lineage=job, file=f"{name}.parquet", pairs=len(table), relies_on=[])
    if in_format_1:
        collection.folder.write_table(member.file, table, row_group_size=256, compression="none")
    else:
        member = member.model_copy(update={"file": name, "segments": divided(name, len(table))})
        for segment, rows in spans(member.layout()):
            context.processes.call(store_segment, collection.folder, segment, RowReader.of(table), rows)
    assert collection.join(member, context.recipe, collection.latest().number)
    return member


def keys_found(collection, rows, context, **options):
    held, captions = [(collection, one) for one in collection.latest().members], [one.get("caption") for one in rows]
    found = find_held(RowReader.of(table_of(rows)), np.arange(len(rows)), pa.array(captions), held, context, **options)
    return [found[row][0] if row in found else None for row in range(len(rows))]

"""Writes a segment's records, listing and index, in a subprocess."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pairsieve.jobs.segments import Segment
from pairsieve.storage.batch_files import write_records
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader, Selection
from pairsieve_worker.dedup.index.vectors import KINDS, MIN_ROWS, VectorIndex, vectors_of

LISTING = pa.schema(dict.fromkeys(["key", "caption", "sha256", "phash", "hash"], pa.string()))
RECORD = pa.schema(
    [
        *LISTING,
        *pa.schema({"width": pa.int64(), "height": pa.int64()}),
        *pa.schema(dict.fromkeys(["embedding", "sketch", "thumbnail", "unconverted_thumbnail"], pa.binary())),
    ]
)
# It has one row. A kind is null where the segment has no such vectors, or few.
INDEX = pa.schema(dict.fromkeys(KINDS, pa.struct({"codes": pa.binary(), "loss": pa.float64()})))
_ROWS_PER_READ = 4096


def store_segment(
    folder: Folder, segment: Segment, reader: RowReader, ids: np.ndarray | range, texts: pa.Table | None = None
) -> None:
    """Of `ids`, which ascend. `texts` has their `key` and `caption`, if the reader has not. It can be done twice."""
    if all(map(folder.has, segment.files)):
        return
    if len(ids) != segment.pairs:
        raise ValueError(f"{segment.name} is to have {segment.pairs} images, not {len(ids)}.")
    source = RowReader([Selection(np.asarray(ids), pa.table({}) if texts is None else texts, lambda _: reader)])
    listing: list[pa.Table] = []
    vectors: dict[str, list[np.ndarray]] = {kind: [] for kind in KINDS}

    def records() -> Iterator[pa.Table]:
        for rows in np.split(np.arange(len(ids)), range(_ROWS_PER_READ, len(ids), _ROWS_PER_READ)):
            table = source.read(rows, RECORD)
            listing.append(table.select(LISTING.names))
            for kind, pieces in vectors.items():
                pieces.append(vectors_of(RowReader.of(table), rows - rows[0], kind).astype(np.float16))
            yield table

    # In the member's own folder, so that a killed writer's draft goes with the member.
    home, _, name = segment.name.rpartition("/")
    folder, segment = folder / home, segment.model_copy(update={"name": name})
    write_records(folder, segment.records, RECORD, records())
    folder.write_table(segment.listing, pa.concat_tables(listing), compression="zstd", use_dictionary=False)
    indexes = {kind: _stored_index(vectors.pop(kind)) for kind in KINDS}
    write_records(folder, segment.index, INDEX, [pa.Table.from_pylist([indexes], INDEX)])


def _stored_index(pieces: list[np.ndarray]) -> dict[str, object] | None:
    if sum(map(len, pieces)) < MIN_ROWS or not all(piece.size for piece in pieces):
        return None
    return VectorIndex.build(np.concatenate(pieces)).stored()

"""Further checks of pairs whose thumbnails match: by embedding if one has a mark, by their files if they hold print."""

import numpy as np
import pyarrow as pa

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.full_size import Original, same_at_full_size
from pairsieve_worker.dedup.methods import UNMARKED
from pairsieve_worker.dedup.pairs import rows_of
from pairsieve_worker.dedup.semantic import SemanticMatcher
from pairsieve_worker.dedup.thumbnails.judge import Ruling

_FILE = pa.schema({"sha256": pa.string()} | dict.fromkeys(("file_bytes", "width", "height"), pa.int64()))
_PAIRS_PER_CHECKPOINT = 128


def confirm(
    reader: RowReader, pairs: np.ndarray, ruling: Ruling, use_embeddings: bool, context: DedupContext
) -> np.ndarray:
    """What `Matcher.compare` says of `pairs`, given the ruling on their thumbnails."""
    same, lead, marked, needs_files, wants_files, poses = (values.numpy().copy() for values in ruling)
    # A watermark hardly moves an image's embedding, while a design printed on a product does.
    least = context.clip.marked_copy_cosine if context.clip else None
    if use_embeddings and least and (asked := same & (marked != 0)).any():
        same[asked] = ~np.isnan(SemanticMatcher(reader, least, context).compare(pairs[asked]))
    if use_embeddings and not reader.files and (asked := same & needs_files).any():
        needs_files[asked] = ~_are_photos(reader, pairs[asked], context)
    (asked,) = np.nonzero(same & (needs_files | wants_files))
    for pair, answer in zip(asked, _compare_files(reader, pairs[asked], poses[asked], context), strict=True):
        same[pair] = not needs_files[pair] if answer is None else answer
    return np.where(same, lead * np.where(marked == -lead, UNMARKED, 1), np.nan)


def _are_photos(reader: RowReader, pairs: np.ndarray, context: DedupContext) -> np.ndarray:
    """A collection has no files to compare print in. Photos are exempt, since their wires and twigs look like print."""
    if not context.kinds:
        return np.zeros(len(pairs), bool)
    ids, places = rows_of(pairs)
    kinds = np.array(context.kinds.classify(reader.matrix(ids, "embedding", np.float16).astype(np.float32)))
    return np.asarray((kinds[places] == "photo").all(1))


def _compare_files(reader: RowReader, pairs: np.ndarray, poses: np.ndarray, context: DedupContext) -> list[bool | None]:
    """`same_at_full_size` for each pair, or None where there are no files."""
    if not reader.files or not len(pairs):
        return [None] * len(pairs)
    ids, places = rows_of(pairs)
    measured = reader.read(ids, _FILE).to_pylist()
    originals = [Original(file, **columns) for file, columns in zip(reader.files(ids), measured, strict=True)]
    tasks = [(originals[first], originals[second], pose) for (first, second), pose in zip(places, poses, strict=True)]
    answers: list[bool | None] = []
    for start in range(0, len(tasks), _PAIRS_PER_CHECKPOINT):
        context.checkpoint()
        answers += context.map(same_at_full_size, tasks[start : start + _PAIRS_PER_CHECKPOINT])
    return answers

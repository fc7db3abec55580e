"""The last word on pairs whose thumbnails match: embeddings on those with a mark, image files on those with print."""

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
_LOOKS_PER_CHECKPOINT = 128


def confirm(
    reader: RowReader, pairs: np.ndarray, ruling: Ruling, use_embeddings: bool, context: DedupContext
) -> np.ndarray:
    """What `Matcher.compare` says of `pairs`, given the ruling on their thumbnails."""
    same, lead, marked, must_look, may_look, poses = (values.numpy().copy() for values in ruling)
    # A watermark leaves a picture's meaning as it was, and a print does not.
    least = context.clip.marked_copy_cosine if context.clip else None
    if use_embeddings and least and (asked := same & (marked != 0)).any():
        same[asked] = ~np.isnan(SemanticMatcher(reader, least, context).compare(pairs[asked]))
    if use_embeddings and not reader.files and (asked := same & must_look).any():
        must_look[asked] = ~_are_photos(reader, pairs[asked], context)
    (asked,) = np.nonzero(same & (must_look | may_look))
    for pair, answer in zip(asked, _look(reader, pairs[asked], poses[asked], context), strict=True):
        same[pair] = not must_look[pair] if answer is None else answer
    return np.where(same, lead * np.where(marked == -lead, UNMARKED, 1), np.nan)


def _are_photos(reader: RowReader, pairs: np.ndarray, context: DedupContext) -> np.ndarray:
    """Wires and twigs pass for print. A photo that has them must still be found where there is no file to look at."""
    if not context.kinds:
        return np.zeros(len(pairs), bool)
    ids, places = rows_of(pairs)
    kinds = np.array(context.kinds.classify(reader.matrix(ids, "embedding", np.float16).astype(np.float32)))
    return np.asarray((kinds[places] == "photo").all(1))


def _look(reader: RowReader, pairs: np.ndarray, poses: np.ndarray, context: DedupContext) -> list[bool | None]:
    """`look_closer` for each pair, or None where there are no files."""
    if not reader.files or not len(pairs):
        return [None] * len(pairs)
    ids, places = rows_of(pairs)
    measured = reader.read(ids, _FILE).to_pylist()
    originals = [Original(file, **columns) for file, columns in zip(reader.files(ids), measured, strict=True)]
    tasks = [(originals[first], originals[second], pose) for (first, second), pose in zip(places, poses, strict=True)]
    answers: list[bool | None] = []
    for start in range(0, len(tasks), _LOOKS_PER_CHECKPOINT):
        context.checkpoint()
        answers += context.map(same_at_full_size, tasks[start : start + _LOOKS_PER_CHECKPOINT])
    return answers

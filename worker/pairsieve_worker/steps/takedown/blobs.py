"""Clears from the ledger's downloads and uploads every byte that is not a remaining row's image."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.removals import UPLOAD_CLEARED
from pairsieve.jobs.source import UPLOAD
from pairsieve.storage.folder import Folder
from pairsieve_worker.steps.takedown.inventory import Inventory

_BLOCK = 1 << 22


def clear_blobs(inventory: Inventory, gone: np.ndarray) -> None:
    """Going by what stays also clears what no row names: a download of an attempt that died, or a row past `limit`.

    What stays keeps its offset, so no other row changes.
    """
    files = inventory.ledger.files
    if inventory.ledger.spec.uploaded:
        files.write_json(UPLOAD_CLEARED, {})
    staying = _staying(inventory, gone)
    for name, size in (files.sizes("blobs") | files.sizes(UPLOAD)).items():
        spans = staying[name].clip(max=size).tolist() if name in staying else []
        if _has_more(files, name, size, spans):
            with files.open(name) as old, files.create(name, replace=True) as new:
                for start, end in spans:
                    new.seek(start)
                    new.writelines(_blocks(old, start, end))


def _staying(inventory: Inventory, gone: np.ndarray) -> dict[str, np.ndarray]:
    """A line of start and end for each span of each file."""
    spans = defaultdict[str, list[np.ndarray]](list)
    for stretch in inventory.stretches():
        stays = ~stretch.is_removed & ~np.isin(stretch.ids, gone)
        for columns in (["blob", "offset", "length"], ["fetched", "fetched_offset", "file_bytes"]):
            table = stretch.sheet.select(columns).filter(stays & stretch.sheet.present(columns[0]))
            starts = table[1].fill_null(0)
            # A download that crashed the decoder has no length, and is never read again.
            ends = pc.add(starts, table[2].fill_null(2**60 if columns[0] == "blob" else 0))
            grouped = pa.table({"name": table[0], "start": starts, "end": ends}).group_by("name", use_threads=False)
            for file in grouped.aggregate([("start", "list"), ("end", "list")]).to_pylist():
                spans[file["name"]].append(_joined(np.stack([file["start_list"], file["end_list"]], 1)))
    return {name: _joined(np.concatenate(some)) for name, some in spans.items()}


def _joined(spans: np.ndarray) -> np.ndarray:
    """The same bytes in spans that ascend and do not touch. A file of downloads comes to one."""
    starts, ends = spans[np.argsort(spans[:, 0])].T
    firsts = np.flatnonzero(np.append(True, starts[1:] > np.maximum.accumulate(ends)[:-1]))
    return np.stack([starts[firsts], np.maximum.reduceat(ends, firsts)], 1)


def _has_more(files: Folder, name: str, size: int, spans: list[list[int]]) -> bool:
    """Whether any byte outside `spans` is not zero."""
    edges = [0, *chain.from_iterable(spans), size]
    if not (gaps := [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]):
        return False
    with files.open(name) as file:
        return any(block.strip(b"\0") for gap in gaps for block in _blocks(file, *gap))


def _blocks(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    return (file.read(min(_BLOCK, end - at)) for at in range(start, end, _BLOCK))

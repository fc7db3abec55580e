"""Finds the copies of images of which only marks are left."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.marks import PICTURE, codes_of, is_marked, picture_of
from pairsieve_worker.dedup.middles import Searched
from pairsieve_worker.dedup.signatures import TILES, difference, signature

Proposed = defaultdict[int, list[int]]
_MAX_HASH_DISTANCE = 12  # bits of 64
_MAX_DIFFERENCE, _MAX_OF_MIDDLES = 1.5, 2.0
_NEAREST = 16  # by each hash and by the code; only these rows are searched for a mark's middle
_MOST_PAGES = 3  # more files than this with a page's signature are different pages on one template
_HASHES = pa.schema({"sha256": pa.string(), "phash": pa.string()})
_PICTURES_AT_ONCE, _ROWS_AT_ONCE, _ROW_BITS = 1024, 16_384, 32


def resembling(marks: pa.Table, reader: RowReader, by_embedding: bool = True) -> np.ndarray:
    """The rows that have a mark's signature or middle, and were not spared."""
    if not (known := marks.filter(marks["signature"].is_valid()).to_pylist()):
        return np.empty(0, int)
    whole, partly = _proposed(marks, known, reader, by_embedding and any(mark["code"] for mark in known))
    matches = defaultdict[int, dict[int, str]](dict)
    for row, stored in _pictures(reader, np.array(sorted({*whole, *partly}), int)):
        for number in _confirmed(stored, known, whole[row], partly[row]):
            matches[number][row] = stored["sha256"]
    taken = [
        rows for number, rows in matches.items() if not known[number]["is_page"] or len({*rows.values()}) <= _MOST_PAGES
    ]
    return np.array(sorted(set().union(*taken)), int)


def _proposed(marks: pa.Table, known: list[Any], reader: RowReader, by_code: bool) -> tuple[Proposed, Proposed]:
    """The marks that each row may match as a whole, and in part."""
    whole, partly = Proposed(list), Proposed(list)
    nearest = defaultdict[tuple[int, str], np.ndarray](lambda: np.empty(0, np.int64))
    for rows, hashes in _hashes(marks, reader):
        coded, codes = _codes(reader, rows if by_code else rows[:0])
        for number, mark in enumerate(known):
            ways = {name: (rows, _distances(hashes, bytes.fromhex(mark[name]))) for name in ("phash", "mirrored_phash")}
            for row in rows[ways["phash"][1] <= _MAX_HASH_DISTANCE].tolist():
                whole[row].append(number)
            if mark["code"]:
                ways["code"] = coded, _distances(codes, mark["code"])
            for way, (some, distances) in ways.items() if mark["middle"] else ():
                ranked = np.append(nearest[number, way], distances.astype(np.int64) << _ROW_BITS | some)
                nearest[number, way] = _lowest(ranked)
    for row, number in sorted({(one % 2**_ROW_BITS, key[0]) for key in nearest for one in nearest[key].tolist()}):
        partly[row].append(number)
    return whole, partly


def _confirmed(stored: dict[str, Any], known: list[Any], whole: list[int], partly: list[int]) -> Iterator[int]:
    """Of the marks that a row may match as a whole or in part."""
    image, inside = picture_of(stored)
    if whole:
        differences = difference(signature(image), np.stack([_unpacked(known[one]["signature"]) for one in whole]))
        yield from np.array(whole)[differences < _MAX_DIFFERENCE].tolist()
    if partly:
        searched = Searched(image, inside)
        yield from (one for one in partly if searched.difference(_unpacked(known[one]["middle"])) < _MAX_OF_MIDDLES)


def _unpacked(signed: bytes) -> np.ndarray:
    return np.frombuffer(signed, np.float16).reshape(TILES, -1).astype(np.float32)


def _distances(words: np.ndarray, bits: bytes) -> np.ndarray:
    return np.asarray(np.bitwise_count(words ^ np.frombuffer(bits, np.uint64)).sum(1))


def _lowest(values: np.ndarray) -> np.ndarray:
    return np.partition(values, _NEAREST)[:_NEAREST].copy() if len(values) > _NEAREST else values


def _hashes(marks: pa.Table, reader: RowReader) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Of the rows that have one and were not spared, some at a time."""
    for start in range(0, len(reader), _ROWS_AT_ONCE):
        images = reader.read(np.arange(start, min(start + _ROWS_AT_ONCE, len(reader))), _HASHES)
        places = np.flatnonzero(np.asarray(images["phash"].is_valid()) & ~is_marked(marks, "spared", images["sha256"]))
        if len(places):
            yield start + places, RowReader.of(images).hashes(places, "phash")


def _codes(reader: RowReader, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of `rows` that have an embedding, and their codes."""
    embeddings = reader.column(rows, "embedding", pa.binary())
    return rows[np.asarray(embeddings.is_valid(), bool)], codes_of(embeddings.drop_null()).view(np.uint64)


def _pictures(reader: RowReader, rows: np.ndarray) -> Iterator[tuple[int, dict[str, Any]]]:
    for some in np.split(rows, range(_PICTURES_AT_ONCE, len(rows), _PICTURES_AT_ONCE)):
        stored = zip(some.tolist(), reader.read(some, pa.schema([*PICTURE, *_HASHES])).to_pylist(), strict=True)
        yield from ((row, one) for row, one in stored if one["thumbnail"])

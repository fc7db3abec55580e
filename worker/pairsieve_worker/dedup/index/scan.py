"""What a subprocess finds for some new images in one block, from its listing and its index."""

from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.hashes import HashMatcher, having_close_hashes
from pairsieve_worker.dedup.index.blocks import Block
from pairsieve_worker.dedup.index.vectors import Nearest

NONE = 2**62  # after every id
CANDIDATES = 32  # of each image, by each kind of vector


@dataclass(frozen=True)
class Asked:
    """`texts` has the columns of the listing that matter. With `caption`, a copy must have the image's."""

    texts: pa.Table
    vectors: dict[str, np.ndarray]
    options: DedupOptions


@dataclass
class Proposals:
    """For each image, the first id that has its `file`, its `caption` or a close `hash`, and the nearest by kind."""

    firsts: dict[str, np.ndarray] = field(default_factory=dict)
    nearest: dict[str, Nearest] = field(default_factory=dict)

    def add(self, other: "Proposals", start: int) -> None:
        """Those of a later block, whose first row has the id `start`."""
        for name, places in other.firsts.items():
            self.firsts[name] = np.minimum(self.firsts.get(name, NONE), places + start)
        for kind, (cosines, places) in other.nearest.items():
            ids = places + start
            if kind in self.nearest:
                cosines, ids = np.hstack([self.nearest[kind][0], cosines]), np.hstack([self.nearest[kind][1], ids])
            best = np.argsort(-cosines, axis=1, kind="stable")[:, :CANDIDATES]
            self.nearest[kind] = np.take_along_axis(cosines, best, 1), np.take_along_axis(ids, best, 1)


def scan(call: tuple[Block, Asked]) -> Proposals:
    block, asked = call
    texts, held = asked.texts, block.listing.read(np.asarray(block.rows), asked.texts.schema)
    found = Proposals({"file": _first(_files(texts), _files(held))})
    # Each caption's number is the first row that has it.
    wanted, has = np.zeros(len(texts), int), np.zeros(len(held), int)
    if "caption" in texts.column_names:
        captions = held["caption"].fill_null("")
        wanted, has = _first(texts["caption"].fill_null(""), captions), _first(captions, captions)
        found.firsts["caption"] = wanted
    asking, holding = wanted != NONE, np.isin(has, wanted)
    if not asking.any():
        return found
    if asked.options.method == "hash":
        who, places = _close_in_hash(texts, held, asking, holding, asked.options)
        found.firsts["hash"], fits = np.full(len(texts), NONE), wanted[who] == has[places]
        np.minimum.at(found.firsts["hash"], who[fits], places[fits])
    for kind, vectors in asked.vectors.items():
        some, among = asking, holding
        if kind == "outline" and "phash" in texts.column_names:
            close = having_close_hashes(_phashes(texts), _phashes(held), same_rows=False)
            some, among = asking & close[0], holding & close[1]
        if some.any() and among.any() and (nearest := block.nearest(kind, vectors[some], among, CANDIDATES)):
            shape = (len(texts), CANDIDATES)
            cosines, places = found.nearest[kind] = np.full(shape, -np.inf, np.float32), np.zeros(shape, int)
            cosines[some], places[some] = nearest
            cosines[has[places] != wanted[:, None]] = -np.inf
    return found


def _first(values: pa.ChunkedArray, among: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.index_in(values, among.combine_chunks()).cast(pa.int64()).fill_null(NONE))


def _files(table: pa.Table) -> pa.ChunkedArray:
    if "caption" not in table.column_names:
        return table["sha256"]
    return pc.binary_join_element_wise(table["sha256"], table["caption"], "", null_handling="replace")


def _phashes(table: pa.Table) -> np.ndarray:
    return RowReader.of(table).hashes(np.arange(len(table)), "phash")[:, 0]


def _close_in_hash(
    texts: pa.Table, held: pa.Table, asking: np.ndarray, holding: np.ndarray, options: DedupOptions
) -> tuple[np.ndarray, np.ndarray]:
    matcher = HashMatcher(RowReader([held, texts]), options, DedupContext(_no_device))
    places, who = matcher.propose(len(held) + np.flatnonzero(asking), np.flatnonzero(holding)).T
    return who - len(held), places


def _no_device() -> NoReturn:
    raise AssertionError("A subprocess has no device.")

"""Keeps the best copy of each image among a job's rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.clusters import ABSENT, BEATEN, PLACE, RESCUED, Clusters
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.findings import Compared, Findings, same_bytes
from pairsieve_worker.dedup.pairs import first_alike

MERIT = pa.schema(dict.fromkeys(("width", "height", "sharpness", "file_bytes"), pa.float64()))


@dataclass(frozen=True)
class Choice:
    """The arrays are aligned with `eligible`."""

    original: np.ndarray
    """The id of the kept copy, or -1 for a kept row."""
    exact: np.ndarray
    """The row has the same bytes as its kept copy."""
    comparisons: int
    """Pairs of different files that were compared, those behind `known` included."""
    known: pa.Table
    """Pass it to the next call with the same reader and options, and the rows that it covers are not searched again."""


def choose(
    reader: RowReader,
    eligible: np.ndarray,
    rescued: np.ndarray,
    captions: np.ndarray | None,
    options: DedupOptions,
    context: DedupContext,
    known: pa.Table | None = None,
    compared: Compared | None = None,
) -> Choice:
    """`rescued` and `captions` are aligned with `eligible`. Given `captions`, only rows with equal ones are merged.

    `compared` takes the place of a search.
    """
    if options.method == "none" or not len(eligible):
        nothing = known if known is not None else ranked(reader, np.empty(0, np.int64), options).table()
        return Choice(np.full(len(eligible), -1), np.zeros(len(eligible), bool), 0, nothing)
    if known is not None and np.isin(eligible, (found := Findings.load(known)).ids).all():
        clusters = Clusters(reader, found, options, context)
    else:
        found = ranked(reader, compared.ids if compared else np.sort(eligible).astype(np.int64), options)
        clusters = Clusters(reader, found, options, context)
        if compared:
            found.adopt(compared)
        else:
            clusters.search()
        clusters.release_templates()

    places = np.searchsorted(found.ids, eligible)
    image, rank = found.image[places], clusters.rank(places) | rescued * RESCUED
    best = np.full(len(found.ids), ABSENT)
    np.minimum.at(best, image, rank)
    owner, beaten = clusters.settle(best)
    kept = best[owner[image]] & PLACE
    if captions is not None:
        kept = places[_keep_each_caption(clusters, image, rank | beaten[image] * BEATEN, first_alike(kept, captions))]
    dropped = kept != places
    original = np.where(dropped, found.ids[kept], -1)
    return Choice(original, dropped & (found.image[kept] == image), found.comparisons, found.table())


def ranked(reader: RowReader, ids: np.ndarray, options: DedupOptions) -> Findings:
    """Ranks the rows by size and sharpness, or by aesthetic score, and then by bytes.

    Two things count before that: a usable caption, and not being plainly beaten by a copy (`thumbnails.judge`).
    """
    table = reader.read(ids, MERIT)
    width, height, sharpness, file_bytes = (column.fill_null(1.0).to_numpy() for column in table.columns)
    # In steps of a tenth, so that rounding on another device does not pick another copy.
    detail = np.log(width * height) / 2 + np.log(sharpness.clip(min=1e-3)).round(1)
    if options.prefer == "aesthetic":
        detail = reader.column(ids, "aesthetic_score", pa.float64()).fill_null(0.0).to_numpy().round(2)
    order = np.lexsort((-file_bytes, -detail))
    return Findings(ids, same_bytes(reader, ids), np.argsort(order)[first_alike(detail, file_bytes)])


def _keep_each_caption(clusters: Clusters, image: np.ndarray, rank: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each row, the row that stays for it. A group is the rows of one cluster that have one caption."""
    keeper, waiting = np.arange(len(image)), np.argsort(rank)
    while len(waiting):
        keeper[waiting] = waiting[first_alike(group[waiting])]
        waiting = waiting[~clusters.match(np.stack([image[waiting], image[keeper[waiting]]], 1))]
    return keeper

"""Rows' verdicts with what else the steps after `decide` need of them, as one table that can be cut and sorted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.recipe.output import ExportOptions
from pairsieve_worker.dedup.pairs import member_of
from pairsieve_worker.dedup.winners import Winners
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stored import REF_COLUMNS
from pairsieve_worker.export.edits import Edit, planned_edits
from pairsieve_worker.export.names import folded, sample_names
from pairsieve_worker.export.other_captions import other_captions
from pairsieve_worker.export.sharding import has_shards, shard_numbers
from pairsieve_worker.selection.lots import hashes

PLACES = [*REF_COLUMNS, *Edit._fields]
# These come first. A verdict may have an input's column of any name, so they are told apart by their place.
_ASIDE = ["row", *PLACES, "other_captions", "name_hash", "enters", "entry_key", "entry_caption"]


def lines_of(
    verdicts: pa.Table, judgement: Judgement, winners: Winners, entering: pa.Table, hash_names: bool
) -> pa.Table:
    """`entering` has the columns for the collection. With `hash_names`, keys can be compared with other rows' later."""
    sheet = judgement.sheet
    aside = Sheet(sheet.select(["row"]), entering)
    if has_shards(judgement.recipe.export):
        others = pa.table({"other_captions": other_captions(verdicts, judgement, winners)})
        aside = Sheet(aside.table(), sheet.select(REF_COLUMNS), planned_edits(judgement), others)
        if hash_names:
            keys = folded(sheet.column("key").combine_chunks()).to_pylist()
            aside.set({"name_hash": pa.array(hashes(keys), mask=~judgement.alive)})
    columns = [aside.column(name, pa.null()) for name in _ASIDE]
    return pa.table([*columns, *verdicts.columns], [*_ASIDE, *verdicts.column_names])


def aside_of(lines: pa.Table) -> pa.Table:
    return lines.select(range(len(_ASIDE)))


def verdicts_of(lines: pa.Table) -> pa.Table:
    return lines.select(range(len(_ASIDE), lines.num_columns))


def splits_of(verdicts: pa.Table, options: ExportOptions) -> pa.ChunkedArray:
    return verdicts["split"] if options.splits else pa.chunked_array([pa.nulls(len(verdicts), pa.string())])


@dataclass(frozen=True)
class JobLines:
    """All of a job's, in the order of its rows, with their shards and with names that no two pairs share."""

    read: Callable[[], Iterable[pa.Table]]
    options: ExportOptions
    repeated_names: np.ndarray | None = None  # hashes

    def __iter__(self) -> Iterator[pa.Table]:
        earlier: dict[str | None, int] = {}
        for lines in self.read():
            if has_shards(self.options):
                verdicts = verdicts_of(lines)
                kept, sheet = np.flatnonzero(verdicts["kept"]), Sheet(verdicts.select(["shard", "sample"]))
                shards = shard_numbers(splits_of(verdicts, self.options).take(kept), self.options.shard_size, earlier)
                sheet.fill(kept, pa.table({"shard": shards}))
                self._rename(sheet, aside_of(lines))
                for name in ("shard", "sample"):
                    lines = lines.set_column(len(_ASIDE) + verdicts.column_names.index(name), name, sheet.column(name))
            yield lines

    def _rename(self, sheet: Sheet, aside: pa.Table) -> None:
        """A name with a tilde has its row's number already."""
        if self.repeated_names is not None and len(self.repeated_names):
            plain = np.flatnonzero(pc.invert(pc.match_substring(sheet.column("sample"), "~")).fill_null(False))
            rows = plain[member_of(aside["name_hash"].take(plain).to_numpy(), self.repeated_names)]
            names = sample_names(sheet.column("sample").take(rows), aside["row"].take(rows), np.ones(len(rows), bool))
            sheet.fill(rows, pa.table({"sample": names}))


@dataclass(frozen=True)
class JobVerdicts:
    lines: JobLines

    def __iter__(self) -> Iterator[pa.Table]:
        return map(verdicts_of, self.lines)

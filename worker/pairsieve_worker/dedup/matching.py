"""Connects a job's rows, its stored comparisons and its collections to the search for copies."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pairsieve.recipe import Recipe
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker import stages
from pairsieve_worker.dedup.best_copy import Choice, choose
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.findings import Compared
from pairsieve_worker.dedup.holdings import Held, Holdings, find_held
from pairsieve_worker.dedup.methods import rules_version
from pairsieve_worker.dedup.placeholders import placeholders
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.engine.stored import fingerprints


@dataclass(frozen=True)
class FoundBefore:
    """What the tasks of a divided job have found out about the rows of one sheet."""

    placeholders: np.ndarray
    held: dict[int, tuple[str, str, str]]
    compared: Compared


def matches_folder(recipe: Recipe) -> str:
    """In the ledger. Its name changes with whatever can change a match."""
    measured = fingerprints(stages.measures(recipe, stages.active(recipe)))
    options = recipe.dedup.model_dump(exclude={"against", "max_caption_repeats", "placeholder_captions"})
    matched_by = [options, measured.get("load"), measured.get("embedding"), rules_version()]
    matched_by += [measured.get("aesthetic")] if options["prefer"] == "aesthetic" else []
    return f"matches/{fingerprint_of(matched_by)}"


class Matching:
    """`reader` has the rows of the judgement's sheet, and `folder` keeps the comparisons among them."""

    def __init__(
        self,
        reader: RowReader,
        folder: Folder,
        holdings: Holdings,
        context: MeasureContext,
        judgement: Judgement,
        found: FoundBefore | None = None,
    ) -> None:
        self.reader, self._folder, self._holdings = reader, folder, holdings
        self._context, self._judgement, self._found = context, judgement, found
        self._known: pa.Table | None = None
        self.seconds = 0.0

    def placeholders(self, threshold: int) -> np.ndarray:
        """For every row, 0 or the number of unrelated captions that its image arrives under."""
        if self._found:
            return self._found.placeholders
        loaded, counts = np.flatnonzero(is_loaded(self._judgement)), np.zeros(len(self._judgement.sheet), int)
        with self._timed():
            counts[loaded] = placeholders(
                self.reader, loaded, self._captions(loaded), threshold, dedup_context(self._context)
            )
        return counts

    def in_collections(self, rows: np.ndarray) -> dict[int, tuple[str, str, str]]:
        if self._found:
            return {row: self._found.held[row] for row in np.intersect1d(rows, list(self._found.held)).astype(int)}
        return self._among(rows, self._holdings.held)

    def choose(self, rows: np.ndarray) -> Choice:
        """What was compared is stored, so that deciding again, here or in a revision, need not search again."""
        options, stored = self._context.recipe.dedup, self._folder.names()
        if self._known is None and stored:
            self._known = self._folder.read_table(stored[-1])
        captions = (
            self._captions(rows).dictionary_encode().indices.to_numpy() if options.keep_different_captions else None
        )
        with self._timed():
            # With no caption stage an uncaptioned row is not rescued, but must still yield to a captioned copy.
            rescued = (self._judgement.rescued | self._judgement.sheet.equals("flaw", "missing"))[rows]
            context, compared = dedup_context(self._context), self._found.compared if self._found else None
            choice = choose(self.reader, rows, rescued, captions, options, context, self._known, compared)
        if self._known is None or not choice.known.equals(self._known):
            self._known = choice.known
            self._folder.write_table(f"{len(stored):06d}.parquet", choice.known)
        return choice

    def entering(self) -> np.ndarray:
        """The kept rows that a job's collection gets.

        As a second entry, a copy that a decision keeps would drop its original when that job is revised.
        """
        enters = self._judgement.alive.copy()
        enters[list(self._among(np.flatnonzero(self._judgement.overruled), self._holdings.own))] = False
        return enters

    def _among(self, rows: np.ndarray, held: Held) -> dict[int, tuple[str, str, str]]:
        with self._timed():
            return find_held(self.reader, rows, self._captions(rows), held, self._context)

    def _captions(self, rows: np.ndarray) -> pa.Array:
        return self._judgement.sheet.column("caption").take(rows).combine_chunks()

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started


def is_loaded(judgement: Judgement) -> np.ndarray:
    return np.asarray(judgement.reached["load"] & judgement.sheet.equals("load_status", "ok"))

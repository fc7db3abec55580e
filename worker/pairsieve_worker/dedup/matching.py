"""Connects a job's rows, its stored comparisons and its collections to the search for copies."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa

from pairsieve.jobs.collections import Member
from pairsieve.jobs.ledger import Ledger
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker import stages
from pairsieve_worker.dedup.best_copy import Choice, choose
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.holdings import SEGMENT_ROWS, Holdings, find_held, write_segment
from pairsieve_worker.dedup.methods import rules_version
from pairsieve_worker.dedup.placeholders import placeholders
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.engine.stored import fingerprints, refs


class Matching:
    def __init__(self, ledger: Ledger, context: MeasureContext, judgement: Judgement) -> None:
        spec = ledger.spec
        self._spec, self._context, self._judgement = spec, context, judgement
        self.reader = RowReader(ledger.parts(), partial(refs, ledger, judgement.sheet))
        self._ledger, self._holdings = ledger, Holdings(ledger)
        self.version = self._holdings.version
        measured = fingerprints(stages.measures(spec.recipe, stages.active(spec.recipe)))
        options = spec.recipe.dedup.model_dump(exclude={"against", "max_caption_repeats", "placeholder_captions"})
        matched_by = [options, measured.get("load"), measured.get("embedding"), rules_version()]
        matched_by += [measured.get("aesthetic")] if options["prefer"] == "aesthetic" else []
        self._folder = ledger.files / f"matches/{fingerprint_of(matched_by)}"
        self._known: pa.Table | None = None
        self.seconds = 0.0

    def placeholders(self, threshold: int) -> np.ndarray:
        """For every row, 0 or the number of unrelated captions that its image arrives under."""
        sheet = self._judgement.sheet
        loaded = np.flatnonzero(self._judgement.reached["load"] & sheet.equals("load_status", "ok"))
        counts = np.zeros(len(sheet), int)
        with self._timed():
            counts[loaded] = placeholders(
                self.reader, loaded, self._captions(loaded), threshold, dedup_context(self._context)
            )
        return counts

    def in_collections(self, rows: np.ndarray) -> dict[int, tuple[str, str, str]]:
        with self._timed():
            return find_held(self.reader, rows, self._captions(rows), self._holdings.held, self._context)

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
            choice = choose(self.reader, rows, rescued, captions, options, dedup_context(self._context), self._known)
        if self._known is None or not choice.known.equals(self._known):
            self._known = choice.known
            self._folder.write_table(f"{len(stored):06d}.parquet", choice.known)
        return choice

    def member(self, kept: pa.Table, relies_on: list[str]) -> Member | None:
        """Write the kept images into the job's collection. They count only once `report` has joined it."""
        if not self._spec.collection:
            return None
        # As a second entry, a copy that a decision keeps would drop its original when that job is revised.
        rows = np.flatnonzero(self._judgement.overruled)
        twice = find_held(self.reader, rows, self._captions(rows), self._holdings.own, self._context)
        kept = kept.filter(~np.isin(kept["row"].to_numpy(), list(twice)))
        rows = kept["row"].to_numpy()
        member = self._holdings.member(fingerprint_of(rows.tolist()), len(rows), relies_on)
        entries = pa.table({"row": rows, "key": kept["key"], "caption": self._captions(rows)})
        for number, start in enumerate(range(0, len(rows), SEGMENT_ROWS)):
            write_segment(self._ledger, member, number, entries.slice(start, SEGMENT_ROWS), self._context)
        return member

    def _captions(self, rows: np.ndarray) -> pa.Array:
        return self._judgement.sheet.column("caption").take(rows).combine_chunks()

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started

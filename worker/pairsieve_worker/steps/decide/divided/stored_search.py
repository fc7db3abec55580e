"""What a divided job's search for copies has found. It stays in the ledger, so deciding again needs no new search."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pairsieve.jobs.ledger import Ledger
from pairsieve.storage.buckets import read_bucket, write_buckets, write_in_order
from pairsieve.storage.folder import Folder
from pairsieve_worker.dedup.matching import matches_folder
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.steps.decide.divided.parts import Part

ROWS = pa.schema({"row": pa.int64(), "group": pa.int64()})  # the group is null for a row that matches no other
LINKS = pa.schema({"first": pa.int64(), "second": pa.int64(), "lead": pa.float64()})  # see `Matcher.compare`
_FILES = _ROWS, _LINKS, _END = "rows.arrow", "links.arrow", "search.json"


class StoredSearch:
    def __init__(self, ledger: Ledger, name: str) -> None:
        self._folder = ledger.files / name

    @staticmethod
    def latest(ledger: Ledger, parts: list[Part]) -> str | None:
        """Of those that are whole. A takedown empties their files."""
        for name in reversed(_names(ledger, parts)):
            if all(ledger.files.has(file := f"{name}/{one}") and ledger.files.size(file) for one in _FILES):
                return name
        return None

    @staticmethod
    def new_name(ledger: Ledger, parts: list[Part], token: str) -> str:
        return f"{_prefix(ledger, parts)}{len(_names(ledger, parts)):06d}-{token}"

    def write(
        self, rows: Iterable[pa.Table], links: pa.Table, groups: np.ndarray, parts: int, comparisons: int
    ) -> None:
        """`rows` has a table for each part, and `groups` the group of each link, or -1."""
        write_in_order(self._folder, _ROWS, ROWS, rows)
        write_buckets(self._folder, _LINKS, links, groups, parts)
        self._folder.write_json(_END, {"comparisons": comparisons})

    def rows(self, part: int) -> pa.Table:
        """Those that the search went through."""
        return read_bucket(self._folder, [_ROWS], part)

    def links(self, group: int) -> pa.Table:
        return read_bucket(self._folder, [_LINKS], group)

    def findings_of(self, group: int) -> Folder:
        return self._folder / f"{group:05d}"

    @property
    def comparisons(self) -> int:
        return int(self._folder.read_json(_END)["comparisons"])


def _prefix(ledger: Ledger, parts: list[Part]) -> str:
    return f"{matches_folder(ledger.spec.recipe)}-{fingerprint_of([part.end_row for part in parts])}-"


def _names(ledger: Ledger, parts: list[Part]) -> list[str]:
    prefix = _prefix(ledger, parts)
    return [name for one in ledger.files.names("matches") if (name := f"matches/{one}").startswith(prefix)]

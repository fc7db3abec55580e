"""From a copy to the pair that stayed for it, and back.

`duplicate_of_row` names that pair. An older job lacks it, and so does a copy of another job's image. Then the key
does, and among pairs that share the key, the one with the same bytes or else the nearest hash.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.search.verdict_file import VerdictFile
from pairsieve.jobs.verdict_batches import stored_batches
from pairsieve.storage.row_reader import RowReader

Verdict = dict[str, Any]
_HASHES = pa.schema({"sha256": pa.string(), "phash": pa.string()})
# Each is compared with every pair that has the key.
_MOST_TOLD_APART = 100


def original_rows(holder: Ledger, copies: list[Verdict]) -> list[int | None]:
    """For each of `copies`, which are of any job, the row of `holder` that it was dropped for."""
    unnamed = [copy for copy in copies if copy.get("duplicate_of_row") is None]
    found = iter(by_key(_reader(holder), _keys_of_winners(holder), unnamed) if unnamed else [])
    return [next(found) if copy.get("duplicate_of_row") is None else copy["duplicate_of_row"] for copy in copies]


class Copies:
    """The rows of `searched` that were dropped for those of `holder`, which another job knows by one of some ids."""

    def __init__(self, searched: Ledger, holder: Ledger, known_as: Collection[str] = ()) -> None:
        self._searched, self._holder = searched, holder
        verdicts, is_own = VerdictFile(searched), searched.out == holder.out
        self._named = verdicts.column("duplicate_of_row")
        self._has_rows = is_own and self._named.null_count < len(self._named)
        if not self._has_rows:
            jobs = verdicts.column("duplicate_of_job")
            is_there = jobs.is_null() if is_own else pc.is_in(jobs, pa.array(known_as, pa.string()))
            self._named = pc.if_else(is_there, verdicts.column("duplicate_of"), None)

    @cached_property
    def _keys(self) -> pa.ChunkedArray:
        return pa.chunked_array([part for keys in _keys_of_winners(self._holder) for part in keys.chunks], pa.string())

    def of(self, original: Verdict) -> np.ndarray:
        key = original["key"]
        rows = rows_where(pc.equal(self._named, original["row"] if self._has_rows else key))
        if self._has_rows or not len(rows) or rows_where(pc.equal(self._keys, key)).tolist() == [original["row"]]:
            return rows
        hashes = _reader(self._searched).read(rows, _HASHES)
        near = np.sort(np.argsort(_Hashes(hashes).distances(original), kind="stable")[:_MOST_TOLD_APART])
        copies = [copy | {"duplicate_of": key} for copy in hashes.take(near).to_pylist()]
        return np.asarray(rows[near[np.array(by_key(_reader(self._holder), [self._keys], copies)) == original["row"]]])


def by_key(reader: RowReader, keys: Iterable[pa.ChunkedArray], copies: list[Verdict]) -> list[int | None]:
    """For each of `copies`, the likeliest of the reader's rows whose key it names. `keys` come in batches."""
    wanted = pa.array({copy["duplicate_of"] for copy in copies}, pa.string())
    rows, names, start = np.empty(0, int), pa.array([], pa.string()), 0
    for batch in keys:
        if len(found := rows_where(pc.is_in(batch, wanted))):
            rows, names = np.append(rows, start + found), pa.concat_arrays([names, *batch.take(found).chunks])
        start += len(batch)
    places = {key: rows_where(pc.equal(names, key)) for key in wanted.to_pylist()}
    hashes = _Hashes(reader.read(rows, _HASHES)) if any(len(some) > 1 for some in places.values()) else None

    def likeliest(copy: Verdict) -> int | None:
        if not len(some := places[copy["duplicate_of"]]):
            return None
        return int(rows[some[hashes.distances(copy)[some].argmin() if hashes else 0]])

    return list(map(likeliest, copies))


def rows_where(mask: pa.ChunkedArray) -> np.ndarray:
    return np.flatnonzero(mask.fill_null(False))


class _Hashes:
    def __init__(self, table: pa.Table) -> None:
        self._sha256 = table["sha256"]
        self._phash = np.frombuffer(bytes.fromhex("".join(table["phash"].fill_null("0" * 16).to_pylist())), ">u8")

    def distances(self, pair: Verdict) -> np.ndarray:
        """In bits, and -1 for the same file."""
        bits = np.bitwise_count(self._phash ^ np.uint64(int(pair["phash"] or "0", 16))).astype(np.int8)
        bits[rows_where(pc.equal(self._sha256, pa.scalar(pair["sha256"], pa.string())))] = -1
        return np.asarray(bits)


def _keys_of_winners(ledger: Ledger) -> Iterator[pa.ChunkedArray]:
    """Null for the rows that did not pass `dedup`. One that did may still have been dropped later."""
    stages = ledger.spec.recipe.all_stages
    for batch in stored_batches(ledger.out)(["key", "stage"]):
        lost = pc.is_in(batch["stage"], pa.array(stages[: stages.index("dedup") + 1]))
        yield pc.if_else(lost, None, batch["key"])


def _reader(ledger: Ledger) -> RowReader:
    return RowReader([(ledger.out, "verdicts.parquet", VerdictFile(ledger).rows)])

"""What a page knows of the pair that stayed for a copy. Each function gives (copy, original) where it finds one."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from pairsieve.jobs.collections import Collection
from pairsieve.jobs.copies import Verdict, by_key, original_rows
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.search.verdict_file import VerdictFile
from pairsieve.jobs.segments import spans
from pairsieve.schema.records import to_records

Matches = list[tuple[Verdict, Verdict]]
_HELD = pa.schema({"key": pa.string(), "width": pa.int64(), "height": pa.int64(), "thumbnail": pa.binary()})


def own_originals(ledger: Ledger, pairs: list[Verdict]) -> Matches:
    copies = [pair for pair in pairs if pair["duplicate_of"] is not None and not pair["duplicate_of_job"]]
    if not copies:
        return []
    verdicts = VerdictFile(ledger)
    return _matched(copies, original_rows(ledger, copies), lambda rows: verdicts.page(rows).drop(verdicts.inputs))


def held_originals(ledger: Ledger, pairs: list[Verdict]) -> Matches:
    """From the job's collections, as far as they still hold them."""
    waiting, spec, found = {pair["duplicate_of_job"] for pair in pairs} - {None}, ledger.spec, []
    for name in filter(None, [*spec.recipe.dedup.against, spec.collection] if waiting else []):
        collection = Collection(ledger.data, name)
        for member in (member for member in collection.latest().members if member.job in waiting and member.pairs):
            waiting.remove(member.job)
            copies = [pair for pair in pairs if pair["duplicate_of_job"] == member.job]
            listing = collection.reader([member], listings=True)
            keys = (listing.column(np.asarray(rows), "key", pa.string()) for _, rows in spans(member.layout()))
            rows = by_key(listing, keys, copies)
            found += _matched(copies, rows, partial(collection.reader([member]).read, schema=_HELD))
    return [(copy, original | {"kept": True}) for copy, original in found]


def _matched(copies: list[Verdict], rows: list[int | None], read: Callable[[np.ndarray], pa.Table]) -> Matches:
    found = np.unique(np.array([row for row in rows if row is not None], int))
    originals = dict(zip(found.tolist(), to_records(read(found)), strict=True))
    return [(copy, dict(originals[row])) for copy, row in zip(copies, rows, strict=True) if row is not None]

"""The collections that a job or a single pair is compared with, and what a job adds to its own."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pairsieve.jobs import segments
from pairsieve.jobs.collections import Collection, Member
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import Recipe
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.in_collection import find_in_collection
from pairsieve_worker.dedup.index.blocks import blocks_of
from pairsieve_worker.dedup.index.migration import migrate
from pairsieve_worker.dedup.index.search import find_by_index
from pairsieve_worker.dedup.index.writing import store_segment
from pairsieve_worker.engine.context import MeasureContext

# Each job whose kept images count as kept already, with its collection.
Held = Sequence[tuple[Collection, Member]]


class Holdings:
    """A job's collections as they are now. `own` is the part of `held` that is in the one which it joins."""

    def __init__(self, ledger: Ledger) -> None:
        self._spec = spec = ledger.spec
        self.own: Held = []
        self.version = 0
        self._replaces: list[str] = []
        against = held_against(ledger.data, spec.recipe, spec)
        if spec.collection:
            collection = Collection(ledger.data, spec.collection)
            version = collection.check(spec.recipe, joining=True)
            self.own = [(collection, member) for member in version.current(spec)]
            self.version, self._replaces = version.number, version.replaced_with(spec.replaces)
        self.held = [*against, *self.own]

    def migrate(self, context: MeasureContext) -> None:
        """Before many tasks search them, or each would."""
        for collection, member in (held for held in self.held if held[1].pairs):
            migrate(collection, member, context)

    def member(self, digest: str, pairs: int, relies_on: list[str]) -> Member:
        """Writes nothing: see `write_segment`. `digest` is of the rows that enter."""
        spec, name = self._spec, f"members/{self._spec.id}/{digest}"
        return Member(
            job=spec.id,
            lineage=spec.lineage,
            replaces=self._replaces,
            file=name,
            pairs=pairs,
            relies_on=relies_on,
            segments=segments.divided(name, pairs),
        )


def write_segment(ledger: Ledger, member: Member, number: int, entries: pa.Table, context: MeasureContext) -> None:
    """`entries` has the `row`, `key` and `caption` of the member's next `SEGMENT_ROWS` images.

    They count only once `report` has joined the collection.
    """
    folder = Collection(ledger.data, ledger.spec.collection or "").folder
    entries, reader = entries.sort_by("row"), RowReader(ledger.parts())
    rows, texts = entries["row"].to_numpy(), entries.select(["key", "caption"])
    context.processes.call(store_segment, folder, member.layout()[number], reader, rows, texts)


def held_against(data: Folder, recipe: Recipe, joining: JobSpec | None = None) -> Held:
    collections = [Collection(data, name) for name in recipe.dedup.against]
    return [(one, member) for one in collections for member in one.check(recipe, False).current(joining)]


def find_held(
    reader: RowReader, rows: np.ndarray, captions: pa.Array, held: Held, context: MeasureContext, migrates: bool = True
) -> dict[int, tuple[str, str, str]]:
    """For the rows that a collection holds a copy of: that copy's key, job and collection.

    With `migrates`, members in format 1 first get their segments. A single pair should not wait for that.
    """
    held, options = [(collection, member) for collection, member in held if member.pairs], context.recipe.dedup
    if not held or not len(rows):
        return {}
    for collection, member in held if migrates else []:
        migrate(collection, member, context)
    held = [(collection, collection.resolved(member)) for collection, member in held]
    stored = RowReader.joined(collection.reader([member]) for collection, member in held)
    texts = captions if options.keep_different_captions else None
    if len(stored) <= thresholds.SMALL_SEARCH:
        found = find_in_collection(reader, rows, texts, stored, options, dedup_context(context))
    else:
        found = find_by_index(reader, rows, texts, stored, blocks_of(held), options, dedup_context(context))
    ids, which = np.unique(found[found >= 0], return_inverse=True)
    owners = np.searchsorted(np.cumsum([member.pairs for _, member in held]), ids, side="right")
    keys = stored.column(ids, "key", pa.string()).to_pylist()
    copies = [(key, held[owner][1].job, held[owner][0].name) for key, owner in zip(keys, owners, strict=True)]
    return {row: copies[index] for row, index in zip(rows[found >= 0].tolist(), which, strict=True)}

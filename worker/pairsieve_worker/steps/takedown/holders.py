"""Names the other runs that still have the images, each with the command that removes them there."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.guards.access import Access
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.related_runs import UNREADABLE, other_runs
from pairsieve.jobs.spec import JobSpec
from pairsieve.schema.removal import Holder
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.copies_of import Images, copies_of
from pairsieve_worker.dedup.marks import is_marked, plain_marks
from pairsieve_worker.dedup.resemblance import resembling
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.steps.takedown.copies import marks_of_rows
from pairsieve_worker.steps.takedown.inventory import Inventory


@dataclass
class HolderSearch:
    """`entries` are the collection's copies. `server` is the service's URL, if a service was asked."""

    ledger: Ledger
    sought: Images
    marks: pa.Table
    entries: pa.Table
    context: MeasureContext
    access: Access
    server: str | None

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self.of_look_alikes: list[Holder] = []
        self.more_marks: list[pa.Table] = []  # of the copies in other runs, and of their look-alikes

    def holders(self) -> Iterator[Holder]:
        runs = other_runs(self.ledger, only_served=bool(self.server))
        parents = {run.spec.id: run.spec.parent.id for run in [self.ledger, *runs] if run.spec.parent}
        for run in runs:
            try:
                yield from self._holder(run, _relation(self.ledger.spec, run.spec, parents))
            except UNREADABLE as error:
                if run.exists:
                    self.notes.append(f"Job {run.spec.id} could not be searched ({type(error).__name__}).")
        unknown = {*self.entries["job"].to_pylist()} - {run.spec.id for run in [self.ledger, *runs]}
        for job in sorted(unknown):
            held = self.entries.filter(pc.equal(self.entries["job"], job)).to_pydict()
            yield self._named(job, "collection", None, held["key"], held["sha256"], [])

    def _holder(self, run: Ledger, relation: str) -> Iterator[Holder]:
        inventory = Inventory(run, self.access)
        copies, alike = self._copies(run, inventory, relation)
        held, folder = inventory.at(copies[~inventory.at(copies).is_removed]), None if self.server else run.out.uri
        if len(alike):
            keys, digests = map(inventory.at(alike).values, ("key", "sha256"))
            self.of_look_alikes.append(self._named(run.spec.id, relation, folder, keys, digests, []))
        keys, digests = held.values("key"), held.values("sha256")
        urls = inventory.at(held.ids[~held.sheet.present("sha256")]).urls()
        for stretch in inventory.stretches() if relation != "other" else ():  # this reads their files
            if unopened := stretch.marked_unopened(self.marks):
                keys += inventory.at(np.array([*unopened])).values("key")
                digests += unopened.values()
        if keys:
            if not run.out.has("report.json"):
                self.notes.append(f"Job {run.spec.id} has not finished. Let it finish first, or delete it.")
            yield self._named(run.spec.id, relation, folder, keys, digests, urls)

    def _copies(self, run: Ledger, inventory: Inventory, relation: str) -> tuple[np.ndarray, np.ndarray]:
        """The copies, and the rows that only marks take for copies.

        Marks and the run's own verdicts propose. Pixels confirm, unless an earlier takedown left none to compare.
        """
        rows = inventory.rows_where(lambda stretch: stretch.marked(self.marks))
        alike = resembling(self.marks, inventory.reader, by_embedding=relation != "other")
        if not len(self.sought.reader):
            return np.union1d(rows, alike), alike[:0]
        proposed = np.setdiff1d(np.union1d(alike, self._dropped_for_entries(run, inventory)), rows)
        copies = copies_of(self.sought, inventory.images, proposed, dedup_context(self.context))
        alike = np.setdiff1d(alike, np.union1d(rows, copies))
        spared = plain_marks("spared", inventory.at(alike).values("sha256"))
        self.more_marks += [marks_of_rows(inventory, copies, self.context), spared]
        return np.union1d(rows, copies), alike

    def _dropped_for_entries(self, run: Ledger, inventory: Inventory) -> np.ndarray:
        if not len(self.entries) or not run.out.has("verdicts.parquet"):
            return np.empty(0, int)
        links = run.out.read_table("verdicts.parquet", ["duplicate_of", "duplicate_of_job"])
        named = is_marked(self.entries, "key", links[0]) & is_marked(self.entries, "job", links[1])
        rows = np.flatnonzero(named)
        return rows.compress(inventory.at(rows).sheet.present("phash"))

    def _named(
        self, job: str, relation: Any, folder: str | None, keys: list[str], digests: list[str | None], urls: list[str]
    ) -> Holder:
        sha256, urls = list(dict.fromkeys(filter(None, digests))), list(dict.fromkeys(urls))
        place = [job, "--server", self.server] if self.server else [folder or f"FOLDER_OF_JOB_{job}"]
        named = [
            word for flag, values in [("--sha256", sha256), ("--url", urls)] for one in values for word in (flag, one)
        ]
        command = shlex.join(["pairsieve", "remove", *place, *named])
        return Holder(job=job, relation=relation, folder=folder, keys=keys, sha256=sha256, urls=urls, command=command)


def _relation(own: JobSpec, other: JobSpec, parents: dict[str, str]) -> str:
    ancestor = parents.get(own.id)
    while ancestor and ancestor != other.id:
        ancestor = parents.get(ancestor)
    if ancestor:
        return "parent"
    if other.lineage == own.lineage and other.parent:
        return "revision"
    return "collection" if own.collection and other.collection == own.collection else "other"

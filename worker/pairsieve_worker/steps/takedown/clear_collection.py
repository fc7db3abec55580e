"""Takes images out of a collection, whichever job they are from, and leaves their marks for the jobs that follow."""

import numpy as np
import pyarrow as pa

from pairsieve.jobs.collections import Collection, Member
from pairsieve.jobs.segments import Segment, spans
from pairsieve.storage.folder import Folder
from pairsieve.storage.turns import turn_in
from pairsieve_worker.dedup.copies_of import MEASURED, Images
from pairsieve_worker.dedup.index.writing import store_segment
from pairsieve_worker.dedup.marks import is_marked, read_marks
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.processes.pool import ProcessPool
from pairsieve_worker.steps.takedown.copies import copies_among

ENTRY = pa.schema([*MEASURED, *pa.schema({"key": pa.string(), "job": pa.string()})])


def entries_of(collection: Collection, sought: Images, marks: pa.Table, context: MeasureContext) -> pa.Table:
    """The `job` and `key` of each entry that is a copy, with what its mark is made from."""
    with turn_in(collection.folder):
        members = [member for member in collection.latest().members if member.pairs]
        reader, same = collection.reader(members), _marked(collection, members, marks)
        ids = np.unique(np.concatenate([same, *copies_among(Images(reader), sought, context)]))
        owners = np.searchsorted(np.cumsum([member.pairs for member in members]), ids, side="right")
        return (
            reader.read(ids, ENTRY)
            .drop_columns("job")
            .append_column("job", pa.array([members[at].job for at in owners], pa.string()))
        )


def clear_collection(collection: Collection, ledger: Folder, marks_file: str, processes: ProcessPool) -> None:
    """A segment that had any is written anew, with an index that was not trained on them."""
    marks = read_marks([(ledger, marks_file)])

    def cleared(member: Member) -> Member:
        gone = _marked(collection, [member], marks)  # `entries_of` has marked the copies' files
        if not len(gone):
            return member
        (collection.folder / f"members/{member.job}").remove_drafts()
        segments = []
        for segment, rows in spans(member.layout()):
            if len(left := np.setdiff1d(rows, gone)) < segment.pairs:
                name = f"members/{member.job}/{fingerprint_of([segment.name, marks_file])}"
                segment = Segment(name=name, pairs=len(left))
            if len(left):
                processes.call(store_segment, collection.folder, segment, collection.reader([member]), left)
                segments.append(segment)
        return member.model_copy(update={"segments": segments, "pairs": member.pairs - len(gone)})

    with turn_in(collection.folder):
        collection.folder.adopt(marks_file, ledger)
        collection.amend(cleared)


def _marked(collection: Collection, members: list[Member], marks: pa.Table) -> np.ndarray:
    listing = collection.reader(members, listings=True)
    return np.flatnonzero(is_marked(marks, "sha256", listing.column(np.arange(len(listing)), "sha256", pa.string())))

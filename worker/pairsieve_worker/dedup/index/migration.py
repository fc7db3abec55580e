"""Gives a member in format 1, which is one Parquet file, the segments of format 2.

They are written beside its file and no version is published, so jobs that read the collection meanwhile are not
disturbed. `Collection.resolved` finds them, and the next job that joins makes them the member's and removes the file.
"""

import logging

from pairsieve.jobs.collections import Collection, Member
from pairsieve.jobs.segments import spans
from pairsieve.storage.turns import turn_in
from pairsieve_worker.dedup.index.writing import store_segment
from pairsieve_worker.engine.context import MeasureContext

log = logging.getLogger(__name__)


def migrate(collection: Collection, member: Member, context: MeasureContext) -> None:
    """It goes on where another has stopped. In a collection that cannot be written, the member stays as it is."""
    if collection.resolved(member).segments is not None:
        return
    try:
        _write_segments(collection, member, context)
    except OSError as error:
        log.warning("The collection '%s' is read whole, since it cannot be indexed: %s", collection.name, error)


def _write_segments(collection: Collection, member: Member, context: MeasureContext) -> None:
    reader, size = collection.reader([member]), context.processes.count
    calls = [(collection.folder, segment, reader, rows) for segment, rows in spans(member.layout())]
    try:
        for start in range(0, len(calls), size):
            context.checkpoint()
            with turn_in(collection.folder):  # or an image that is being taken down could be written again
                if member not in collection.latest().members:
                    break
                context.processes.call_each(store_segment, calls[start : start + size])
    finally:
        if member.file not in [other.file for other in collection.latest().members]:  # a deletion waits for no turn
            collection.tidy([member.job])

"""What the tasks that read a source's files leave for each other.

Rows lie only in scratch, and can be read from the source again. The ledger has the counts until the plan is written,
so a job that has failed or was cancelled goes on from the last file that is in its chunks.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import orjson
import pyarrow as pa
from pydantic import BaseModel

from pairsieve.guards.limits import MB
from pairsieve.jobs.redis.identity import VERSION
from pairsieve.sources.parts import Address
from pairsieve.storage.batch_files import read_records, write_records
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.steps.planning.writing import Outlook
from pairsieve_worker.steps.task import Task

_FOLDER = "planning"
_GROUP_BYTES = 16 * MB
# What opening a file costs, as bytes. A group has at most 256 local files, or 8 remote ones.
_LOCAL_FILE, _REMOTE_FILE = _GROUP_BYTES // 256, _GROUP_BYTES // 8


def in_groups(files: Iterable[Address]) -> list[list[Address]]:
    """Each is worth a task: one large file, or small ones that follow each other."""
    groups: list[list[Address]] = []
    room = 0
    for file in files:
        weight = max(file.size, _LOCAL_FILE if file.place.startswith("/") else _REMOTE_FILE)
        if weight > room:
            groups.append([])
            room = _GROUP_BYTES
        groups[-1].append(file)
        room -= weight
    return groups


class Start(BaseModel):
    """Where the job stands before a group."""

    rows: int = 0  # of all earlier groups
    chunk: int = 0  # the first that they have not filled
    chunk_start: int = 0  # its first row
    chunk_group: int = 0  # the group that has this row
    is_end: bool = False


class Relay:
    def __init__(self, task: Task) -> None:
        self._ledger = ledger = task.ledger
        # A job may be resumed under other terms, which let in other rows.
        self._token = fingerprint_of([VERSION, task.spec.terms.model_dump()])
        self._counts, self.scratch = (folder / f"{_FOLDER}/{self._token}" for folder in (ledger.files, ledger.scratch))

    def begin(self, groups: list[list[Address]], outlook: Outlook) -> None:
        for token in set(self._ledger.files.names(_FOLDER)) - {self._token}:
            self._ledger.files.remove(f"{_FOLDER}/{token}")
        table = pa.table({"files": [orjson.dumps(list(map(tuple, group))) for group in groups]})
        write_records(self.scratch, "groups.arrow", table.schema, [table])
        self.scratch.write_json("outline.json", {"groups": len(groups), **outlook.model_dump()}, replace=True)

    @cached_property
    def outline(self) -> tuple[int, Outlook]:
        """With the number of groups."""
        record = self.scratch.read_json("outline.json")
        return record.pop("groups"), Outlook.model_validate(record)

    def files(self, group: int) -> list[Address]:
        (table,) = read_records(self.scratch, "groups.arrow", np.array([group]), ["files"])
        return [Address(*file) for file in orjson.loads(table["files"][0].as_py())]

    def has_start(self, group: int) -> bool:
        return not group or self._counts.has(f"start-{group}.json")

    def start(self, group: int) -> Start:
        return Start.model_validate(self._counts.read_json(f"start-{group}.json")) if group else Start()

    def write_start(self, group: int, start: Start) -> None:
        if start.is_end:
            self._counts.write_json("end.json", {"rows": start.rows})
        self._counts.write_json(f"start-{group}.json", start.model_dump())

    def is_done(self, group: int) -> bool:
        """Whether all chunks that end in the group are in the ledger."""
        return self._counts.has(f"done-{group}")

    def write_done(self, group: int) -> None:
        self._counts.write(f"done-{group}", b"", sync=False)

    def all_rows(self) -> int:
        return int(self._counts.read_json("end.json")["rows"])


def forget_relays(task: Task) -> None:
    if task.ledger.files.names(_FOLDER):
        task.ledger.files.remove(_FOLDER)
        task.ledger.scratch.remove(_FOLDER)

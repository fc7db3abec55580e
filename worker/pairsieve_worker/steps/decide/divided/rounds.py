"""One attempt at deciding a divided job: what its tasks share, and which follow which."""

import uuid
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, PlainSerializer, PlainValidator

from pairsieve.storage.folder import Folder
from pairsieve_worker.engine.consensus import Consensus
from pairsieve_worker.engine.stored import Notes
from pairsieve_worker.steps.decide.divided.parts import Part
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task

ROUNDS = "rounds"
_FOLLOWED_BY = {
    "survey": "agree:0",
    "spread": "proceed:0:search",
    "search": "link:0",
    "deal": "proceed:0:judge",
    "judge": "proceed:0:gather",
    "gather": "publish:0",
}
# Where on the progress bar each step starts and ends, in a job that compares images and in one that does not.
_SHARES: dict[str, list[tuple[float, float]]] = {
    "survey": [(0, 0.01), (0, 0.1)],
    "spread": [(0.01, 0.07)],
    "search": [(0.07, 0.96)],
    "deal": [(0.96, 0.97), (0.1, 0.35)],
    "judge": [(0.97, 0.98), (0.35, 0.7)],
    "gather": [(0.98, 0.99), (0.7, 0.8)],
}
_NO_LONGER_READ = {"gather": ["records", "dealt"]}
Schema = Annotated[
    pa.Schema,
    PlainValidator(lambda one: pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(one))) if isinstance(one, str) else one),
    PlainSerializer(lambda schema: schema.serialize().to_pybytes().hex()),
]


class Round(BaseModel):
    """Its files lie in a folder of its own, and none changes once it is written."""

    token: str
    parts: list[Part]
    compares_images: bool
    asked_for: str  # see `ask_for_measurements`
    seen: int  # the version of the job's collection
    consensus: Consensus = Consensus()
    columns: Schema | None = None  # of the input's rows
    missed: set[str] = set()  # see `Gaps`
    search: str | None = None  # the stored one: see `StoredSearch`
    cells: int = 0  # of the search, if this round makes it
    notes: list[Notes] = []

    @classmethod
    def read(cls, task: Task, token: str, name: str = "agreed") -> "Round":
        return cls.model_validate((task.scratch / f"{ROUNDS}/{token}").read_json(f"{name}.json"))

    def write(self, task: Task, name: str) -> None:
        self.folder(task).write_json(f"{name}.json", self.model_dump(mode="json"))

    def folder(self, task: Task) -> Folder:
        return task.scratch / f"{ROUNDS}/{self.token}"

    def names(self, kind: str, suffix: str = "arrow") -> list[str]:
        """Of a file from each part."""
        return [file_name(kind, part, suffix) for part in range(len(self.parts))]

    def part_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted([part.end_row for part in self.parts], rows, side="right")

    def fan_out(self, step: str, also: Iterable[str] = ()) -> Outcome:
        tasks = [*also, *(f"{step}:{number}" for number in range(self._tasks(step)))]
        outcome = Outcome([f"{name}:{self.token}" for name in tasks], {"then": f"{_FOLLOWED_BY[step]}:{self.token}"})
        outcome.set |= {
            "step": "decide",
            "total:decide": self.parts[-1].end_row,
            "done:decide": self._progress(step)[0],
        }
        return outcome

    def done(self, step: str) -> Outcome:
        start, end = self._progress(step)
        return Outcome(count={"done:decide": (end - start) / self._tasks(step)})

    def _progress(self, step: str) -> list[int]:
        return [round(share * self.parts[-1].end_row) for share in _SHARES[step][not self.compares_images]]

    def _tasks(self, step: str) -> int:
        return self.cells if step == "search" else len(self.parts)


def file_name(kind: str, number: int | str, suffix: str = "arrow") -> str:
    return f"{kind}/{int(number):05d}.{suffix}"


def proceed(task: Task, _resources: Resources, _: str, step: str, token: str) -> Outcome:
    """Starts a step's tasks, once all of the step before are done."""
    state = Round.read(task, token)
    for kind in _NO_LONGER_READ.get(step, []):
        state.folder(task).remove(kind)
    return state.fan_out(step)


def or_a_new_round(step: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """A Redis that came back from an old snapshot asks for tasks whose files have been removed since."""

    @wraps(step)
    def attempt(task: Task, *arguments: Any) -> Outcome:
        try:
            return step(task, *arguments)
        except FileNotFoundError as error:
            if f".scratch/{ROUNDS}/" not in str(error) or task.ledger.read_end():
                raise
            return Outcome(set={"then": f"decide:{uuid.uuid4().hex}"})

    return attempt

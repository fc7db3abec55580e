"""The task that reads one group of a source's files.

A row's number and chunk follow from the count of all rows before it. A task that knows that count cuts chunks as it
reads. Any other parks its rows and ends, and a second task cuts them once the count is there. The reader and the task
before it each write their file and then look for the other's, so one of them adds that second task, and none waits.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from pairsieve.jobs.redis.board import READING
from pairsieve.jobs.size_limits import RowLimit
from pairsieve.schema.rows import first_rows
from pairsieve.sources import tables_at
from pairsieve_worker.steps.landmarks import Landmarks, Surveyor
from pairsieve_worker.steps.planning.chunks import Cutter
from pairsieve_worker.steps.planning.parked import Parked, park, parked
from pairsieve_worker.steps.planning.relay import Relay, Start
from pairsieve_worker.steps.planning.spooling import spooled
from pairsieve_worker.steps.planning.writing import ChunkWriter, other_rows
from pairsieve_worker.steps.task import Task

_ROWS, _LEFT_OVER = "rows-{}.zip", "left-over-{}.zip"  # a group's own, and those before it that fill no chunk


def plan_files(task: Task, group: str, cut: str = "") -> None:
    plan = task.ledger.read_plan()
    if not (plan and plan.terms and task.spec.terms.read_alike(plan.terms)):  # or Redis is back from an old snapshot
        _Group(task, int(group), plan.chunks if plan else []).run(bool(cut))


def readers_from(group: int, task: Task, relay: Relay) -> list[str]:
    """With a limit, only reading one group tells whether the next is needed."""
    count = 1 if task.spec.limit else task.store.board.files_at_once()
    return [f"plan:files:{number}" for number in range(group, min(group + count, relay.outline[0]))]


class _Group:
    def __init__(self, task: Task, number: int, earlier: list[int]) -> None:
        self._task, self._spec, self._number, self._earlier = task, task.spec, number, earlier
        self._relay = Relay(task)
        self._scratch, (self._groups, self._outlook) = self._relay.scratch, self._relay.outline

    def run(self, may_cut: bool) -> None:
        relay, number, name = self._relay, self._number, _ROWS.format(self._number)
        is_parked = self._scratch.has(name)  # asked first, since the file goes once the group is done
        if relay.is_done(number):
            self._call_next(chunks_too=True)
        elif is_parked and may_cut:
            with parked(self._scratch, name) as rows:
                self._cut_parked(rows)
            self._finish()
        elif not is_parked and relay.has_start(number):
            self._cut_while_reading()
            self._finish()
            self._call_next()
        else:
            if not is_parked:
                self._park(name)
            if relay.has_start(number):
                self._task.announce([f"plan:files:{number}:cut"])

    def _read(self, group: int, most: int | None = None) -> Iterator[pa.Table]:
        spec = self._spec
        for table in first_rows(tables_at(self._relay.files(group), spec.columns, spec.access, spec.limits), most):
            self._task.checkpoint()
            yield spooled(self._task, table)

    def _park(self, name: str) -> None:
        def stamped(table: pa.Table) -> pa.Table:
            """Now, since an archive may be replaced before its rows are cut."""
            if self._spec.recipe.load.enabled:
                surveyor.stamp(table)
            return table

        surveyor = Surveyor()
        park(self._scratch, name, map(stamped, self._read(self._number)), lambda: Landmarks(archives=surveyor.stamps))

    def _cut_while_reading(self) -> None:
        start, limit = self._relay.start(self._number), self._spec.limit
        cutter, known = self._resumed(start)
        writer = ChunkWriter(self._task, self._outlook, surveyor := Surveyor(known))
        writer.write(cutter.whole_chunks(self._read(self._number, limit and limit - start.rows)))
        if self._is_last(cutter.rows):
            writer.write(cutter.rest())
        self._hand_over(start, cutter, surveyor, cutter.waiting)

    def _cut_parked(self, rows: Parked) -> None:
        """The next group gets its start first, so that many groups are cut at once."""
        start = self._relay.start(self._number)
        cutter, known = self._resumed(start)
        known.archives = rows.landmarks.archives | known.archives
        RowLimit.of(self._spec).check(end := start.rows + rows.rows, is_all=self._is_last(end))
        ahead = replace(cutter)
        left = [] if ahead.pass_over(end) else cutter.waiting
        ahead.waiting = [*left, *rows.tables(skip=ahead.start - start.rows)]
        if self._is_last(end):
            list(ahead.rest())
        self._hand_over(start, ahead, Surveyor(known), ahead.waiting or list(rows.tables(skip=rows.rows - 1)))
        self._call_next()
        writer = ChunkWriter(self._task, self._outlook, Surveyor(known))
        last = cutter.rest() if self._is_last(end) else ()
        writer.write(chain(cutter.whole_chunks(rows.tables()), last), is_newest=False)

    def _is_last(self, rows: int) -> bool:
        return self._number + 1 == self._groups or rows == self._spec.limit

    def _resumed(self, start: Start) -> tuple[Cutter, Landmarks]:
        """As the earlier groups left them."""
        cutter, name = (
            Cutter(self._spec, self._earlier, start.chunk, start.chunk_start),
            _LEFT_OVER.format(self._number),
        )
        if self._scratch.has(name):
            with parked(self._scratch, name) as left:
                return replace(cutter, waiting=list(left.tables())), left.landmarks
        if start.chunk_start == start.rows:
            return cutter, Landmarks()
        tables = chain.from_iterable(map(self._read, range(start.chunk_group, self._number)))
        cutter.waiting = list(_without_first(start.chunk_start - self._relay.start(start.chunk_group).rows, tables))
        if cutter.rows != start.rows:
            raise other_rows(self._spec)
        return cutter, Landmarks()

    def _hand_over(self, start: Start, cutter: Cutter, surveyor: Surveyor, last_rows: list[pa.Table]) -> None:
        following, rows = self._number + 1, cutter.rows
        landmarks = surveyor.after(last_rows) if self._spec.recipe.load.enabled else Landmarks()
        if cutter.waiting or landmarks.witnesses:
            park(self._scratch, _LEFT_OVER.format(following), cutter.waiting, lambda: landmarks)
        group = self._number if cutter.start >= start.rows else start.chunk_group
        end = Start(
            rows=rows, chunk=cutter.number, chunk_start=cutter.start, chunk_group=group, is_end=self._is_last(rows)
        )
        self._relay.write_start(following, end)
        if self._relay.start(following) != end:
            raise other_rows(self._spec)

    def _finish(self) -> None:
        self._relay.write_done(self._number)
        for name in (_ROWS, _LEFT_OVER):
            self._scratch.remove(name.format(self._number))

    def _call_next(self, chunks_too: bool = False) -> None:
        following, tasks = self._number + 1, []
        end = self._relay.start(following)
        if chunks_too and not self._outlook.holds_back:
            tasks += [f"measure:{chunk}" for chunk in range(self._relay.start(self._number).chunk, end.chunk)]
        if end.is_end:
            self._task.announce(tasks, **{"total:measure": end.rows, READING: 0})
            return
        if self._scratch.has(_ROWS.format(following)):
            tasks.append(f"plan:files:{following}:cut")
        total = {"total:measure": end.rows} if end.rows > self._outlook.estimate else {}
        self._task.announce([*tasks, *readers_from(following, self._task, self._relay)], **total)


def _without_first(rows: int, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        if rows < len(table):
            yield table.slice(rows)
        rows = max(0, rows - len(table))

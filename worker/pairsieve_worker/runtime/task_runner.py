"""Runs the tasks that RQ delivers, under a lease, and decides what a failure means for the job."""

import errno
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar

from pairsieve.errors import NotFound, PairsieveError
from pairsieve.guards.logs import redact
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.redis.errors import RedisError
from pairsieve.jobs.redis.store import JobStore
from pairsieve.jobs.uploads import as_uploaded
from pairsieve_worker.steps.decide.divided import DIVIDED_STEPS
from pairsieve_worker.steps.decide.divided.rounds import or_a_new_round
from pairsieve_worker.steps.decide.step import decide
from pairsieve_worker.steps.enter import enter
from pairsieve_worker.steps.export import export
from pairsieve_worker.steps.measure.step import measure
from pairsieve_worker.steps.plan import plan
from pairsieve_worker.steps.recaption import recaption
from pairsieve_worker.steps.report import illustrate, report
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Stopped, Task

log = logging.getLogger(__name__)
CURRENT: ContextVar["TaskRunner"] = ContextVar("runner")

_STEPS: dict[str, Callable[..., Outcome]] = {
    step.__name__: step
    for step in (plan, measure, decide, recaption, export, enter, illustrate, report, *DIVIDED_STEPS)
}
_STEPS |= {step.__name__: or_a_new_round(_STEPS[step.__name__]) for step in DIVIDED_STEPS}
_MOST_ERRORS = 3
# Preemption is no fault of the task, so it may take more workers with it than it may raise errors.
_MOST_STARTS = 10


def run_task(job_id: str, name: str) -> None:
    """The one function that RQ calls."""
    # If Redis goes away, the lease runs out and the task is sent again.
    with suppress(RedisError, NotFound):
        CURRENT.get().run(job_id, name)


class TaskRunner:
    def __init__(self, resources: Resources, redis_url: str) -> None:
        self.resources = resources
        self._redis_url = redis_url
        self.store = JobStore(redis_url, resources.settings.data)
        self.running: set[tuple[str, str]] = set()
        self.draining = False
        self.objection: str | None = None  # why it may not work for this service
        # A lease that was renewed just after its release would keep the next worker waiting.
        self._leases = threading.Lock()

    def must_stop(self) -> bool:
        self.objection = self.objection or self.store.identity_check.objection()
        self.draining = self.draining or self.objection is not None
        return self.draining

    def run(self, job_id: str, name: str) -> None:
        board = self.store.board
        if self.must_stop():
            board.send(job_id, name)
            return
        ledger = self.store.ledger(job_id)
        if (job_id, name) in self.running or not (starts := board.take(job_id, name)):
            return
        self.running.add((job_id, name))
        try:
            again = self._attempt(Task(self._redis_url, self.store.data, ledger, name), job_id, starts)
            self._clean_up_after_end(job_id, ledger)
        finally:
            self._release(job_id, name)
        if again:
            board.send(job_id, name)

    def renew_leases(self) -> None:
        with self._leases:
            for task in list(self.running):
                self.store.board.renew(*task)

    def give_up(self) -> None:
        """Let other workers have the running tasks without waiting for their leases."""
        for task in list(self.running):
            self._release(*task)

    def _release(self, job_id: str, name: str) -> None:
        with self._leases:
            self.running.discard((job_id, name))
            self.store.board.release(job_id, name)

    def _attempt(self, task: Task, job_id: str, starts: int) -> bool:
        """Whether the task should be tried again."""
        (step, *arguments), logged = task.name.split(":"), {"job": job_id, "task": task.name}
        started = time.perf_counter()
        try:
            if starts > _MOST_STARTS:
                raise PairsieveError(f"{_MOST_STARTS} workers died while they ran it; they may lack memory.")
            outcome = _STEPS[step](task, self.resources, *arguments)
        except Stopped:
            return False
        except RedisError:
            raise
        except Exception as error:
            # A Redis that came back from an old snapshot asks for steps whose scratch files went with the job's end.
            if isinstance(error, FileNotFoundError) and task.ledger.read_end():
                self.store.recover(job_id)
            return self.store.board.is_pending(job_id, task.name) and self._failed(job_id, task.name, error)
        seconds = time.perf_counter() - started
        count = outcome.count | {f"seconds:step:{step}": seconds}
        self.store.board.advance(job_id, task.name, add=outcome.add, set=outcome.set, count=count, done=True)
        self.store.board.totals.add(count)
        log.debug("Done in %.3f s.", seconds, extra=logged)
        return False

    def _failed(self, job_id: str, name: str, error: Exception) -> bool:
        """A fault of the input ends the job at once. One of ours or of the machine is tried again first."""
        is_known = isinstance(error, PairsieveError)
        log.warning("%s", error, exc_info=None if is_known else error, extra={"job": job_id, "task": name})
        is_final = isinstance(error, PairsieveError) and error.status < 500
        if not is_final and (errors := self.store.board.count_error(job_id, name)) < _MOST_ERRORS:
            time.sleep(errors)
            return True
        cause = as_uploaded(_cause(name.partition(":")[0], error), self.store.data)
        self.store.end(job_id, "failed", error=redact(cause))
        return False

    def _clean_up_after_end(self, job_id: str, ledger: Ledger) -> None:
        """A task that was running when its job ended may have written files since."""
        if self.store.board.is_active(job_id):
            return
        with suppress(NotFound):
            self.store.tidy(job_id)
        self.store.remove_if_deleted(job_id, ledger)


def _cause(step: str, error: Exception) -> str:
    if isinstance(error, PairsieveError):
        return f"{error.field}: {error}" if error.field and error.field != "source" else str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full ({error.strerror}) in the {step} step. Make room, then resume the job."
    return f"The {step} step failed {_MOST_ERRORS} times: {type(error).__name__}: {error}"

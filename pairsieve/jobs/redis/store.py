"""Starting, reading, ending and deleting jobs. Redis has the live state; the job's folder has enough to restore it."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pairsieve.errors import Conflict, InvalidInput, NotFound
from pairsieve.jobs.collections import Collection
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.outcome import outcome
from pairsieve.jobs.redis.board import Board
from pairsieve.jobs.redis.identity import Announcer, IdentityCheck
from pairsieve.jobs.redis.job_records import JobRecords
from pairsieve.jobs.spec import JobSpec
from pairsieve.schema.job import Deleted, Job, Progress, State
from pairsieve.storage.folder import Folder

log = logging.getLogger(__name__)


class JobStore:
    def __init__(self, redis_url: str, data: Folder) -> None:
        self.board = Board(redis_url)
        self.redis = self.board.redis
        self.data = data
        self._records = JobRecords(self.board)
        self.announcer = Announcer(self.redis, data)
        self.identity_check = IdentityCheck(self.redis, data)

    def home(self, job_id: str) -> Folder:
        """Where the service keeps a job. A local `curate` gives its output folder instead."""
        return self.data / f"jobs/{job_id}"

    def ledger(self, job_id: str) -> Ledger:
        return Ledger(Folder(self._record(job_id)["folder"]))

    def start(self, spec: JobSpec, folder: Folder) -> Job:
        """Queue a new job, or one that was stopped: every step skips what its folder already holds."""
        ledger = Ledger(folder)
        ledger.write_spec(spec)
        if ledger.spec.request_digest != spec.request_digest:
            raise reused_key()
        return self._queue(ledger)

    def _queue(self, ledger: Ledger) -> Job:
        ledger.forget_end()
        if self._register(_queued(ledger.spec), ledger):
            log.info("Queued.", extra={"job": ledger.spec.id})
        return self.get(ledger.spec.id)

    def get(self, job_id: str) -> Job:
        record = self._record(job_id)
        job = Job.model_validate_json(record["job"])
        if job.finished:
            return self._with_outcome(job)
        step: Any = record.get("step", "measure")
        running = self.board.rows_in_progress(job_id)
        total = int(record.get(f"total:{step}", 0)) or None
        progress = Progress(step=step, done=int(float(record.get(f"done:{step}", 0))) + running, total=total)
        workers = self.board.presence.workers()
        loading = next((f"Loading the model {worker.loading}." for worker in workers if worker.loading), None)
        message = loading if workers else "Waiting for a worker. Start one with `pairsieve worker`."
        if workers and "behind" in record:
            message = f"Waiting for job {record['behind']} to join the collection."
        state = "running" if "step" in record else "queued"
        return job.model_copy(update={"state": state, "progress": progress, "message": message})

    def _with_outcome(self, job: Job) -> Job:
        """A job that an older version ended lacks part of it."""
        if job.state == "succeeded" and job.failed_checks is None:
            with suppress(OSError, ValueError, NotFound):
                return self.reread(job.id)
        return job

    def reread(self, job_id: str) -> Job:
        """Bring a succeeded job's record into line with its report and verdicts."""
        changes = outcome(self.ledger(job_id))

        def changed() -> Job:
            return Job.model_validate_json(self._record(job_id)["job"]).model_copy(update=changes)

        return self._records.finish(job_id, changed) or self.get(job_id)

    def succeeded(self) -> list[Job]:
        """The newest first."""
        self.restore()
        return [self._with_outcome(job) for job in self._records.jobs() if job.state == "succeeded"]

    def revisions(self, job_id: str) -> list[Job]:
        """The oldest first."""
        return self._existing(job.id for job in reversed(self._records.jobs(job_id)) if job.parent == job_id)

    def descendants(self, job_id: str) -> list[Job]:
        """Its revisions, theirs and so on, the oldest first, as they were queued or have ended."""
        found: dict[str, Job] = {}
        for job in reversed(self._records.jobs()):
            if job.parent == job_id or job.parent in found:
                found[job.id] = job
        return list(found.values())

    def ids_from(self, start: str) -> list[str]:
        return [job_id for job_id in self._records.ids() if job_id.startswith(start)]

    def page(self, offset: int, limit: int) -> tuple[list[Job], int]:
        """Some jobs, the newest first, and the number of all."""
        self.restore()
        return self._existing(self._records.ids(offset, limit)), self._records.count()

    def _existing(self, ids: Iterable[str]) -> list[Job]:
        jobs = []
        for job_id in ids:
            with suppress(NotFound):
                jobs.append(self.get(job_id))
        return jobs

    def counts(self, job_id: str, prefix: str) -> dict[str, float]:
        """What tasks have added up under `prefix`."""
        record = self._record(job_id)
        return {name.removeprefix(prefix): float(value) for name, value in record.items() if name.startswith(prefix)}

    def end(self, job_id: str, state: State, **fields: Any) -> bool:
        """Finish a job, unless it has been finished already."""
        if state == "succeeded":
            with suppress(FileNotFoundError):  # it is being deleted
                fields |= outcome(self.ledger(job_id))

        def finished() -> Job | None:
            job = self.get(job_id)
            changes = {"state": state, "finished_at": datetime.now(UTC), "message": None, **fields}
            return None if job.finished else job.model_copy(update=changes)

        job = self._records.finish(job_id, finished)
        if job:
            log.info("%s.", state.capitalize(), extra={"job": job_id})
            self.tidy(job_id)
            if job.collection:
                self.board.pass_turn(job.collection)
        return job is not None

    def tidy(self, job_id: str) -> None:
        """Remove a finished job's scratch files and store its end. A resume waits for this, or comes before it."""
        with self._records.alone(job_id):
            if (job := self.get(job_id)).finished:
                self._tidy(job)

    def _tidy(self, job: Job) -> None:
        """Only a job that succeeded stays in its collection."""
        ledger = self.ledger(job.id)
        self._records.remove_leftovers(job.id)
        try:
            ledger.remove_scratch()
            if job.collection and job.state != "succeeded":
                Collection(ledger.data, job.collection).withdraw(job.id)
            ledger.write_end(job)
        except (OSError, InvalidInput) as error:
            # The disk may be what failed the job. Without this file, a Redis that loses its data runs the job again.
            log.warning("Could not store the job's end: %s", error, extra={"job": job.id})
        with suppress(OSError):
            self.remove_if_deleted(job.id, ledger)

    def remove_if_deleted(self, job_id: str, ledger: Ledger) -> None:
        """Remove what was written to a job's folder after the job was deleted. A user's own folder always stays."""
        if ledger.out == self.home(job_id) and not ledger.exists:
            ledger.out.remove()

    def cancel(self, job_id: str) -> Job:
        self.end(job_id, "cancelled")
        job = self.get(job_id)
        if job.state != "cancelled":
            raise Conflict(f"Job {job_id} has already {job.state}.")
        return job

    def resume(self, job_id: str) -> Job:
        job = self.get(job_id)
        if job.state == "succeeded":
            raise Conflict(f"Job {job_id} has succeeded. To change its result, make a revision.")
        if not job.finished:
            return job
        try:
            with self._records.alone(job_id):
                return self._queue(self.ledger(job_id))
        except (InvalidInput, FileNotFoundError):  # its spec has just been deleted
            raise no_job(job_id) from None

    def delete(self, job_id: str) -> Deleted:
        job, ledger = self.get(job_id), self.ledger(job_id)
        if ledger.out != self.home(job_id):
            raise Conflict(f"Job {job_id} writes to the folder of a `pairsieve curate`. It can only be cancelled.")
        self.end(job_id, "cancelled")
        relied_on_by = Collection(self.data, job.collection).withdraw(job_id) if job.collection else []
        ledger.forget_spec()
        self.forget(job_id)
        ledger.out.remove()
        return Deleted(id=job_id, relied_on_by=relied_on_by)

    def forget(self, job_id: str) -> None:
        self._records.forget(job_id)

    def restore(self) -> None:
        """Read the jobs' folders back into Redis if it has been restarted or emptied."""
        self.announcer.announce()
        self._records.after_restart(self._recover_all)

    def _recover_all(self) -> None:
        for job_id in {*self.data.names("jobs"), *self._records.ids()}:
            try:
                self.recover(job_id)
            except (Conflict, ValueError) as error:
                log.error("Cannot be read: %s", error, extra={"job": job_id})

    def recover(self, job_id: str) -> None:
        """Make Redis agree with the job's folder on whether it exists and has finished."""
        ledger = Ledger(self.home(job_id))
        if ledger.exists:
            self._register(ledger.read_end() or _queued(ledger.spec), ledger)
        elif self._records.fields(job_id).get("folder") == ledger.out.uri:
            self.forget(job_id)

    def _register(self, job: Job, ledger: Ledger) -> bool:
        """Whether this was news to Redis."""
        is_new = self._records.register(job, ledger.out.uri)
        # A `delete` may run at the same time. It removes the spec before the record, so one of us removes this record.
        if not ledger.exists:
            self.forget(job.id)
            return False
        self.board.advance(job.id)
        return is_new

    def _record(self, job_id: str) -> dict[str, str]:
        fields: dict[str, str] = {}
        if re.fullmatch("[0-9A-Za-z]{1,64}", job_id) and "job" not in (fields := self._records.fields(job_id)):
            self.recover(job_id)
            fields = self._records.fields(job_id)
        if "job" not in fields:
            raise no_job(job_id)
        return fields


def no_job(job_id: str) -> NotFound:
    return NotFound(f"There is no job '{job_id}'.")


def reused_key() -> Conflict:
    return Conflict("This key was used for a different request. Send a new one.", "Idempotency-Key")


def _queued(spec: JobSpec) -> Job:
    return Job(
        id=spec.id,
        state="queued",
        source=spec.source_name,
        preset=spec.recipe.preset,
        collection=spec.collection,
        parent=spec.parent.id if spec.parent else None,
        created_at=spec.created_at,
    )

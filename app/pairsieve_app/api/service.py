"""What routes do to jobs, apart from HTTP."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import orjson
from fastapi import Depends, Request

from pairsieve.errors import Busy, Conflict, InvalidInput, PairsieveError, TooLarge
from pairsieve.jobs.inheritance import inherit
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.redis.calls import Caller
from pairsieve.jobs.redis.store import JobStore, no_job, reused_key
from pairsieve.jobs.size_limits import renew_row_limits
from pairsieve.jobs.source import UPLOAD
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.submit import Intake, new_id
from pairsieve.schema.job import Job
from pairsieve.schema.report import Report
from pairsieve.schema.requests import JobOptions, JobRequest, RevisionOptions, RevisionRequest
from pairsieve.settings import Settings
from pairsieve.sources.keyed import Keyed
from pairsieve_app.api.scoring import Scoring
from pairsieve_app.api.uploads import Upload

_ARRIVING = "arriving"


class Service:
    def __init__(self, settings: Settings, redis_url: str) -> None:
        self.settings = settings
        self.store = JobStore(redis_url, settings.data)
        self.intake = Intake(settings)
        self.scoring = Scoring(self.intake, redis_url)
        self.caller = Caller(redis_url, settings.limits.waiting_scores)

    @contextmanager
    def staging(self) -> Iterator[Ledger]:
        """Where an upload lies until its job is accepted."""
        self._check_room()
        folder = self.settings.data / f"{_ARRIVING}/{time.time():.0f}-{new_id()}"
        try:
            yield Ledger(folder)
        finally:
            folder.remove()

    def remove_abandoned_uploads(self) -> None:
        """Those of an API that was killed. Another API may still be receiving the newer ones."""
        for name in self.settings.data.names(_ARRIVING):
            if (since := name.partition("-")[0]).isdigit() and int(since) < time.time() - 86_400:
                self.settings.data.remove(f"{_ARRIVING}/{name}")

    def submit(self, request: JobRequest, key: str | None) -> Job:
        digest = _digest(request.model_dump())
        if job := self._repeated(key, digest):
            return job
        if request.pairs is None:
            self._check_room()
            job_id = _id_for(key)
            ledger = Ledger(self.store.home(job_id))
            spec = self.intake.job(ledger, job_id, request.source or "", request, decisions=request.decisions or None)
            return self._start(spec, digest)
        if len(request.pairs) > (most := self.settings.limits.inline_pairs):
            raise TooLarge(f"At most {most:,} pairs go into one request. Upload a file instead.", "pairs")
        with self.staging() as staging:
            staging.files.write(f"{UPLOAD}/pairs.jsonl", b"\n".join(map(orjson.dumps, request.pairs)))
            return self._start_upload(staging, "pairs.jsonl", request, key, digest, request.decisions or None)

    def submit_upload(self, upload: Upload, options: JobOptions, key: str | None) -> Job:
        if not upload.name:
            raise InvalidInput("The form needs a whole file, as in curl -F file=@PATH.", "file")
        digest = _digest([upload.sha256, options.model_dump()])
        if job := self._repeated(key, digest):
            return job
        decisions = upload.decisions(options.columns.key, self.settings.limits)
        return self._start_upload(upload.staging, upload.name, options, key, digest, decisions, upload.sent_as)

    def revise(self, job_id: str, request: RevisionRequest, key: str | None) -> Job:
        # A request without `join` has the digest that is stored with older jobs.
        digest = _digest([job_id, request.model_dump(exclude={"join"} if request.join is None else None)])
        return self._repeated(key, digest) or self._start_revision(job_id, request, key, digest)

    def revise_with_upload(self, job_id: str, upload: Upload, options: RevisionOptions, key: str | None) -> Job:
        digest = _digest([job_id, upload.sha256, options.model_dump()])
        if job := self._repeated(key, digest):
            return job
        key_column, limits = self.finished(job_id).spec.columns.key, self.settings.limits
        tables = upload.join(key_column, limits), upload.decisions(key_column, limits)
        return self._start_revision(job_id, RevisionRequest(**dict(options)), key, digest, *tables)

    def resume(self, job_id: str) -> Job:
        self._check_room()
        if self.store.get(job_id).state in ("failed", "cancelled"):
            with suppress(InvalidInput, FileNotFoundError):  # it is being deleted
                renew_row_limits(self.store.ledger(job_id), self.settings.limits)
        return self.store.resume(job_id)

    def finished(self, job_id: str) -> Ledger:
        job = self.store.get(job_id)
        if job.state != "succeeded":
            advice = (job.error or "Resume it.") if job.finished else "Poll it until its state is 'succeeded'."
            raise Conflict(f"Job {job_id} has no results: its state is '{job.state}'. {advice}")
        return self.store.ledger(job_id)

    def report(self, job_id: str) -> Report:
        return self.finished(job_id).read_report()

    def _start_upload(
        self,
        staging: Ledger,
        name: str,
        options: JobOptions,
        key: str | None,
        digest: str,
        decisions: Keyed | None,
        sent_as: str | None = None,
    ) -> Job:
        spec = self.intake.job(staging, _id_for(key), name, options, uploaded=True, decisions=decisions)
        spec.sent_as = sent_as
        Ledger(self.store.home(spec.id)).files.adopt(f"{UPLOAD}/{name}", staging.files)
        return self._start(spec, digest)

    def _start_revision(
        self, job_id: str, request: RevisionRequest, key: str | None, digest: str, *tables: Keyed | None
    ) -> Job:
        self._check_room()
        parent = self.finished(job_id)
        try:
            spec = self.intake.revision(parent, _id_for(key), request, *tables)
        except (PairsieveError, FileNotFoundError):
            if parent.exists:
                raise
            raise no_job(job_id) from None
        ledger = Ledger(self.store.home(spec.id))
        try:
            inherit(spec, ledger)
            return self._start(spec, digest)
        finally:
            self.store.remove_if_deleted(spec.id, ledger)

    def _start(self, spec: JobSpec, digest: str) -> Job:
        return self.store.start(spec.model_copy(update={"request_digest": digest}), self.store.home(spec.id))

    def _repeated(self, key: str | None, digest: str) -> Job | None:
        """A key names its job, so it holds for as long as the job is kept, whatever becomes of Redis."""
        ledger = Ledger(self.store.home(_id_for(key)))
        if not key or not ledger.exists:
            return None
        if ledger.spec.request_digest != digest:
            raise reused_key()
        return self.store.get(ledger.spec.id)

    def _check_room(self) -> None:
        self.store.announcer.announce()
        self.store.board.presence.refuse_other_versions()
        if len(self.store.board.active()) >= (most := self.settings.limits.active_jobs):
            raise Busy(f"{most} jobs are queued or running, which is the limit. Try again when one has finished.")


def _id_for(key: str | None) -> str:
    return _digest(key)[:16] if key else new_id()


def _digest(content: Any) -> str:
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]

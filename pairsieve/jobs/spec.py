"""All that a worker needs to know about a job. It is written once, as ledger/job.json."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, PrivateAttr

from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.guards.logs import redact
from pairsieve.jobs.attachments import Attachment
from pairsieve.recipe import Recipe
from pairsieve.schema.rows import Columns


class Parent(BaseModel):
    id: str
    folder: str
    joined: str | None = None  # the file that this revision joins to it, which tells one revision from another


class Join(BaseModel):
    file: str  # in the ledger
    columns: list[str]
    ignores_padding: bool  # whether 00012 and 12 are one key
    matched_rows: int
    unused_keys: int


class Decisions(BaseModel):
    file: str  # in the ledger: see `decisions.applied`
    given: str | None = None  # a first job's, by key. `plan` makes `file` of it, once the job's keys are known.


class Sampling(BaseModel):
    size: int
    seed: int
    collection: str | None = None  # the full run's, which the sample is compared with but does not join


class Terms(BaseModel):
    """What decides whether a row is read and its image loaded. It has no say in what is then measured."""

    honour_opt_outs: bool
    checksum: tuple[str, str] | None  # the column, and the kind of digest
    image_bytes: int
    image_pixels: int
    decode_seconds: float
    caption_chars: int
    paths: list[str] | None

    def read_alike(self, other: "Terms") -> bool:
        """Whether a source gives the same rows under both."""
        return all(getattr(self, term) == getattr(other, term) for term in ("image_bytes", "caption_chars", "paths"))


class JobSpec(BaseModel):
    id: str
    created_at: datetime
    source: str
    uploaded: bool = False  # then `source` is a file's name under ledger/upload/
    sent_as: str | None = None  # the sender's name for that file, which may be unfit for a path
    names_paths: bool = False  # the upload is a table that the library packed, with its image files left in place
    columns: Columns = Columns()
    limit: int | None = None
    sample: Sampling | None = None
    changes: dict[str, Any]  # the recipe as it was written, which a revision builds on
    recipe: Recipe
    collection: str | None = None
    lineage: str  # shared by a job and its revisions, of which a collection holds only the latest
    replaces: str | None = None  # one more job whose place it takes there
    parent: Parent | None = None
    retry_failed: bool = False
    chunk_size: int | None = None
    part_size: int | None = None
    request_digest: str | None = None  # tells a repeated request from another one with the same Idempotency-Key
    access: Access
    limits: Limits
    data_dir: str | None = None  # where a local command keeps its collections; a service's job uses the service's
    joins: list[Join] = []  # its own and those of the jobs that it revises
    decisions: Decisions | None = None  # likewise
    host_lists: dict[str, str] = {}  # for each option that names a file of hosts, the ledger's copy
    heads: dict[str, str] = {}  # for each stage that names a head's file, its digest
    _unsaved: list[Attachment] = PrivateAttr(default_factory=list)

    def attach(self, attachment: Attachment) -> None:
        """It goes into the ledger with this spec, or with any copy of it."""
        self._unsaved = [*self._unsaved, attachment]

    @property
    def unsaved(self) -> list[Attachment]:
        return self._unsaved

    @property
    def source_name(self) -> str:
        """The source as it is shown to people."""
        return redact(self.sent_as or self.source)

    @property
    def terms(self) -> Terms:
        load = self.recipe.load
        return Terms(
            honour_opt_outs=load.honour_opt_outs,
            checksum=(load.checksum_column, load.checksum) if load.checksum_column else None,
            paths=self.access.paths,
            **self.limits.model_dump(include=set(Terms.model_fields)),
        )

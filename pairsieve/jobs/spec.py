"""All that a worker needs to know about a job. It is written once, as ledger/job.json."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from pairsieve.access import Access
from pairsieve.limits import Limits
from pairsieve.recipe import Recipe
from pairsieve.rows import Columns


class Parent(BaseModel):
    id: str
    folder: str


class JobSpec(BaseModel):
    id: str
    created_at: datetime
    source: str
    uploaded: bool = False  # then `source` is a file's name under ledger/upload/
    columns: Columns = Columns()
    limit: int | None = None
    changes: dict[str, Any]  # the recipe as it was written, which a revision builds on
    recipe: Recipe
    collection: str | None = None
    lineage: str  # shared by a job and its revisions, of which a collection holds only the latest
    replaces: str | None = None  # one more job whose place it takes there
    parent: Parent | None = None
    retry_failed: bool = False
    chunk_size: int | None = None
    request_digest: str | None = None  # tells a repeated request from another one with the same Idempotency-Key
    access: Access
    limits: Limits

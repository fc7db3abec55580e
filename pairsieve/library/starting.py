"""From a call's arguments to its finished job."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairsieve.guards.access import Access
from pairsieve.jobs import local
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.source import UPLOAD
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.submit import Intake, new_id
from pairsieve.jobs.watching import Watcher
from pairsieve.library.arguments import RecipeLike, changes_of
from pairsieve.library.hosting import HOST
from pairsieve.recipe import Changes, merge
from pairsieve.recipe.filters import Filter
from pairsieve.recipe.own_filters import using
from pairsieve.schema.requests import JobOptions, RevisionRequest
from pairsieve.settings import Settings
from pairsieve.sources.memory import pack_table
from pairsieve.sources.packing import SUFFIX
from pairsieve.storage.folder import Folder


@dataclass(frozen=True)
class Call:
    """What `curate` and `revise` both take."""

    out: Folder
    recipe: RecipeLike
    overwrite: bool
    progress: Watcher
    settings: Settings
    filters: Sequence[Filter]
    inherited: Sequence[Filter] = ()  # those of the run that is revised


def curate(call: Call, source: Any, options: Mapping[str, Any]) -> None:
    settings = call.settings if call.overwrite else local.continuing(call.settings, Ledger(call.out))
    intake, wanted = Intake(settings, trusted=True), JobOptions(**options)
    with _prepared(source, wanted, intake.access) as (name, staged):

        def spec_of(changes: Changes) -> JobSpec:
            asked = wanted.model_copy(update={"recipe": changes})
            return intake.job(staged or Ledger(call.out), new_id(), name, asked, uploaded=staged is not None)

        _run(call, settings, spec_of, staged)


@contextmanager
def _prepared(source: Any, options: JobOptions, access: Access) -> Iterator[tuple[str, Ledger | None]]:
    """The source's name. A table becomes an upload that is named after its contents, so only the same one resumes."""
    if isinstance(source, str | os.PathLike):
        yield Access().check(os.fspath(source)), None
        return
    with tempfile.TemporaryDirectory(prefix="pairsieve-") as folder:
        ledger = Ledger(Folder(folder))
        (uploads := Path(ledger.files.locate(UPLOAD))).mkdir(parents=True)
        with (uploads / "table").open("w+b") as file:
            pack_table(source, options.columns, file, options.limit, access)
            file.seek(0)
            name = f"table-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}{SUFFIX}"
        (uploads / "table").rename(uploads / name)
        yield name, ledger


def revise(call: Call, parent: Ledger, join: Any, retry_failed: bool, start_collection: bool) -> None:
    local.check_outside(call.out, parent.out)
    settings = local.continuing(call.settings, parent)

    def spec_of(changes: Changes) -> JobSpec:
        request = RevisionRequest(recipe=changes, retry_failed=retry_failed)
        return local.revision(parent, request, settings, start_collection, join)

    _run(call, settings, spec_of)


def _run(call: Call, settings: Settings, spec_of: Callable[[Changes], JobSpec], staged: Ledger | None = None) -> None:
    with HOST.turn(), using(call.filters, call.inherited) as sections:
        spec = spec_of(merge(sections, changes_of(call.recipe)))
        local.run(spec, call.out, call.overwrite, settings, HOST.workers, call.progress, staged)

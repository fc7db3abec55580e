"""From a call's arguments to its finished job."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pairsieve.guards.access import Access
from pairsieve.jobs import local
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.submit import Intake, new_id
from pairsieve.jobs.watching import Watcher
from pairsieve.library.arguments import RecipeLike, changes_of
from pairsieve.library.hosting import HOST
from pairsieve.recipe import Changes
from pairsieve.schema.requests import JobOptions, RevisionRequest
from pairsieve.settings import Settings
from pairsieve.storage.folder import Folder


@dataclass(frozen=True)
class Call:
    """What `curate` and `revise` both take."""

    out: Folder
    recipe: RecipeLike
    overwrite: bool
    progress: Watcher
    settings: Settings


def curate(call: Call, source: Any, options: Mapping[str, Any]) -> None:
    settings = call.settings if call.overwrite else local.continuing(call.settings, Ledger(call.out))
    intake = Intake(settings, trusted=True)

    def spec_of(changes: Changes) -> JobSpec:
        wanted = JobOptions(recipe=changes, **options)
        return intake.job(Ledger(call.out), new_id(), Access().check(os.fspath(source)), wanted)

    _run(call, settings, spec_of)


def revise(call: Call, parent: Ledger, options: Mapping[str, Any], start_collection: bool) -> None:
    local.check_outside(call.out, parent.out)
    settings = local.continuing(call.settings, parent)

    def spec_of(changes: Changes) -> JobSpec:
        return local.revision(parent, RevisionRequest(recipe=changes, **options), settings, start_collection)

    _run(call, settings, spec_of)


def _run(call: Call, settings: Settings, spec_of: Callable[[Changes], JobSpec], staged: Ledger | None = None) -> None:
    with HOST.turn():
        spec = spec_of(changes_of(call.recipe))
        local.run(spec, call.out, call.overwrite, settings, HOST.workers, call.progress, staged)

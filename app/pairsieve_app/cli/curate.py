"""`curate` and `revise`: on a stack of their own, or on a running service."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from redis import RedisError

from pairsieve.errors import Conflict, InvalidInput, NotFound
from pairsieve.guards.access import Access
from pairsieve.guards.logs import configure_logging
from pairsieve.jobs.collections import Collection
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.out_folder import claim
from pairsieve.jobs.redis.errors import explain
from pairsieve.jobs.redis.store import JobStore
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.submit import Intake, new_id
from pairsieve.jobs.watching import watch
from pairsieve.recipe import Changes, merge, parse_setting, read_recipe
from pairsieve.schema.job import Job
from pairsieve.schema.requests import JobOptions, RevisionRequest
from pairsieve.settings import Settings
from pairsieve.storage.folder import Folder
from pairsieve_app.cli.summary import print_summary
from pairsieve_app.embedded import stack

_REDIS_PATIENCE_SECONDS = 30


def changes(recipe: str | None, sets: list[str] | None) -> Changes:
    typed = reduce(partial(merge, same_layer=True), map(parse_setting, sets or []), Changes())
    return merge(read_recipe(recipe) if recipe else {}, typed)


def quiet_settings(**flags: Any) -> Settings:
    """For a command whose user reads a progress bar, not a log."""
    settings = Settings.load(**flags)
    if "log_level" not in settings.model_fields_set:
        settings = settings.model_copy(update={"log_level": "error"})
    configure_logging(settings.log_level)
    return settings


@dataclass(frozen=True)
class Target:
    """Where a command runs and writes."""

    name: str
    overwrite: bool
    server: str | None
    settings: Settings

    @classmethod
    def of(cls, name: str, overwrite: bool, server: str | None, **flags: Any) -> "Target":
        if server and flags.get("allow_host"):
            raise InvalidInput(
                "A service fetches only from the hosts that `pairsieve serve` was given.", "--allow-host"
            )
        if server and flags.get("allow_path"):
            raise InvalidInput("This holds only for a run without --server.", "--allow-path")
        return cls(name, overwrite, server, quiet_settings(**flags))

    def continuing(self, ledger: Ledger) -> "Target":
        """With the data directory and allowed paths of the command that wrote `ledger`, unless others are named."""
        if not ledger.exists or not ledger.spec.data_dir:
            return self
        earlier = {"data_dir": ledger.spec.data_dir, "allow_path": ledger.spec.access.paths or []}
        kept = {name: value for name, value in earlier.items() if name not in self.settings.model_fields_set}
        return replace(self, settings=self.settings.model_copy(update=kept))

    @property
    def folder(self) -> Folder:
        return Folder.at(self.name)


def curate(source: str, options: JobOptions, target: Target) -> int:
    if target.server:
        from pairsieve_app.cli import remote

        remote.curate(target.server, source, options, target.folder, target.overwrite)
        return _conclude(target)
    target = target if target.overwrite else target.continuing(Ledger(target.folder))
    intake = Intake(target.settings, trusted=True)
    return _run(intake.job(Ledger(target.folder), new_id(), Access().check(source), options), target)


def revise(folder: str, request: RevisionRequest, target: Target, start_collection: bool = False) -> int:
    parent = Ledger(Folder.at(folder))
    if f"{target.folder.uri}/".startswith(f"{parent.out.uri}/"):
        raise InvalidInput("A revision leaves the first run as it is, so it needs a folder outside it.", "--out")
    if target.server:
        from pairsieve_app.cli import remote

        job_id = parent.out.read_json("report.json")["job"] if parent.out.has("report.json") else folder
        remote.revise(target.server, job_id, request, target.folder, target.overwrite)
        return _conclude(target)
    if parent.out.has("report.json") and not parent.exists:
        raise Conflict(f"{folder} was downloaded from a service, which keeps its ledger. Add --server URL.")
    target = target.continuing(parent)
    spec = Intake(target.settings, trusted=True).revision(parent, new_id(), request)
    if spec.collection and not start_collection:
        _check_same_collection(parent.spec, Collection(target.settings.data, spec.collection))
    return _run(spec, target)


def _check_same_collection(parent: JobSpec, collection: Collection) -> None:
    if not collection.has_held(parent):
        raise Conflict(
            f"The run is in a collection '{collection.name}', but not in the one at {collection.folder.uri}. Give the "
            f"data directory that it was made with ({parent.data_dir or 'it is not on record'}), "
            "or add --start-collection to put the revision into this one.",
            "--data-dir",
        )


def _run(wanted: JobSpec, target: Target) -> int:
    try:
        with claim(target.folder, wanted, target.overwrite, target.settings) as (spec, folder):
            end = Ledger(folder).read_end()
            if not end or end.state != "succeeded":
                try:
                    with stack(target.settings) as redis_url:
                        _see_through(JobStore(redis_url, target.settings.data), spec, folder)
                finally:
                    # Our workers were stopped before they could tidy up.
                    Ledger(folder).remove_scratch()
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    except RedisError as error:
        raise explain(error) from error
    return _conclude(target)


def _see_through(store: JobStore, spec: JobSpec, folder: Folder) -> None:
    def look() -> Job:
        """The job outlives a restart of Redis, with or without its data."""
        for _ in range(_REDIS_PATIENCE_SECONDS):
            with suppress(RedisError):
                try:
                    return store.get(spec.id)
                except NotFound:
                    return store.start(spec, folder)
            time.sleep(1)
        return store.get(spec.id)

    store.board.presence.refuse_other_versions()
    store.start(spec, folder)
    try:
        watch(look, progress=True)
    finally:
        # Workers on a shared Redis would go on.
        with suppress(RedisError, NotFound):
            store.end(spec.id, "cancelled")
            store.forget(spec.id)


def _conclude(target: Target) -> int:
    report = Ledger(target.folder).read_report()
    print_summary(report, target.name.rstrip("/"))
    return 1 if report.errors else 0

"""Turns a request into a job's spec, refusing whatever can be known to be wrong before a model loads."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa

from pairsieve.errors import Conflict, Forbidden
from pairsieve.guards.access import Access
from pairsieve.guards.addresses import AddressRule
from pairsieve.jobs.attachments import Attachment
from pairsieve.jobs.collections import Collection
from pairsieve.jobs.decisions.given import attach_to_job, attach_to_revision
from pairsieve.jobs.examples import attach_examples
from pairsieve.jobs.joining import prepare_join
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.needed_columns import check_columns
from pairsieve.jobs.size_limits import RowLimit, check_source
from pairsieve.jobs.source import open_job_source
from pairsieve.jobs.spec import JobSpec, Parent, Sampling
from pairsieve.recipe import Changes, Recipe, merge, resolve
from pairsieve.recipe.filter_sections import without_uninstalled
from pairsieve.recipe.head_files import HeadFiles, anchored, head_files, heads_in_use
from pairsieve.recipe.models import CLIP_MODELS, REVISIONS
from pairsieve.recipe.options import nearest
from pairsieve.recipe.own_filters import DIGEST
from pairsieve.recipe.presets import PRESETS
from pairsieve.schema.requests import JobOptions, RevisionRequest
from pairsieve.settings import Settings
from pairsieve.sources.files import faults_of
from pairsieve.sources.host_list import read_hosts
from pairsieve.sources.keyed import Keyed, read_keyed

_MODEL_OPTIONS = [(name, "model") for name in ("clip", "safety", "faces", "recaption")]
_MODEL_OPTIONS += [("recaption", "agreement_model")]


def new_id() -> str:
    return uuid.uuid4().hex[:16]


@dataclass(frozen=True)
class Intake:
    """A `trusted` one serves the local user, who may load any model, and read any file unless paths are named."""

    settings: Settings
    trusted: bool = False

    def __post_init__(self) -> None:
        AddressRule(self.settings.allow_host)  # refuses an entry that is no host

    @property
    def access(self) -> Access:
        paths = self.settings.allow_path
        if self.trusted:
            return Access(paths=list(map(Access().check, paths)) or None, hosts=self.settings.allow_host)
        return Access(paths=paths, hosts=self.settings.allow_host)

    @property
    def _data_dir(self) -> str | None:
        return self.settings.data.uri if self.trusted else None

    def recipe(self, changes: Changes, collection: str | None = None, parent: Recipe | None = None) -> Recipe:
        for (name, option), file in () if self.trusted else head_files(changes).items():
            self._check_model(file, f"recipe.{name}.{option}", [])
        if not self.trusted and (own := [name for name in changes if DIGEST in _section(changes, name)]):
            raise Forbidden("A service takes a filter only as an installed package.", f"recipe.{own[0]}")
        recipe = resolve(changes, in_collection=collection is not None)
        with faults_of("recipe.dedup.against"):
            for name in recipe.dedup.against:
                Collection(self.settings.data, name).info()
        names = [*recipe.dedup.against, *([] if collection is None else [collection])]
        stored_with = [Collection(self.settings.data, name).latest().model for name in names]
        stored_with += [parent.clip.name] if parent else []
        if stored_with:  # only a resolved recipe says which collections are read
            recipe = resolve(changes, collection is not None, stored_with)
        if not self.trusted:
            self._check_models(recipe)
        endpoint, endpoints = recipe.recaption.endpoint, self.settings.endpoints
        if endpoint and endpoint not in endpoints:
            hint = nearest(endpoint, endpoints) if endpoints else "The operator names them in PAIRSIEVE_ENDPOINTS."
            raise Forbidden(f"There is no endpoint of that name. {hint}", "recipe.recaption.endpoint")
        for name in recipe.dedup.against:
            Collection(self.settings.data, name).check(recipe, joining=False)
        if collection is not None:
            Collection(self.settings.data, collection).check(recipe, joining=True)
        return recipe

    def job(
        self,
        ledger: Ledger,
        job_id: str,
        source: str,
        options: JobOptions,
        uploaded: bool = False,
        decisions: Keyed | None = None,
    ) -> JobSpec:
        spec = self.unread_job(job_id, source, options, uploaded)
        if decisions is not None:
            attach_to_job(spec, decisions)
        check_columns(spec, opened := open_job_source(spec, ledger))
        if not _has_finished(ledger, spec):
            check_source(spec, opened)
        return spec

    def unread_job(self, job_id: str, source: str, options: JobOptions, uploaded: bool) -> JobSpec:
        """With every check that needs nothing of the source."""
        sample = None
        if options.sample:
            sample = Sampling(size=options.sample, seed=options.seed, collection=options.collection)
        spec = JobSpec(
            id=job_id,
            created_at=datetime.now(UTC),
            source=source,
            uploaded=uploaded,
            columns=options.columns,
            limit=options.limit,
            sample=sample,
            changes=options.recipe,
            recipe=self._recipe_of_job(self._anchored(options.recipe, {}), options.collection, sample),
            collection=None if sample else options.collection,
            lineage=job_id,
            replaces=options.replaces,
            chunk_size=self.settings.chunk_size,
            part_size=self.settings.part_size,
            access=self.access,
            limits=self.settings.limits,
            data_dir=self._data_dir,
        )
        attach_examples(spec)
        _attach_host_lists(spec, kept={})
        spec.heads = _head_digests(spec.recipe)
        return spec

    def revision(
        self,
        parent: Ledger,
        job_id: str,
        request: RevisionRequest,
        join: Keyed | None = None,
        decisions: Keyed | None = None,
    ) -> JobSpec:
        """`join` and `decisions` take the place of the request's, and may be tables in memory."""
        if not parent.out.has("report.json"):
            raise Conflict(f"Job {parent.spec.id} has not succeeded, so there is nothing to revise. Resume it first.")
        changes = without_uninstalled(merge(parent.spec.changes, request.recipe), parent.spec.recipe)
        named = head_files(request.recipe)
        heads = {place: file for place, file in head_files(parent.spec.recipe).items() if place not in named}
        recipe = self._recipe_of_job(
            self._anchored(changes, heads), parent.spec.collection, parent.spec.sample, parent.spec.recipe
        )
        spec = parent.spec.model_copy(
            update={
                "id": job_id,
                "created_at": datetime.now(UTC),
                "changes": changes,
                "recipe": recipe,
                "replaces": request.replaces or parent.spec.replaces,
                "parent": Parent(id=parent.spec.id, folder=parent.out.uri),
                "retry_failed": request.retry_failed,
                "access": self.access,
                "limits": self.settings.limits,
                "part_size": self.settings.part_size or parent.spec.part_size,
                "data_dir": self._data_dir,
            }
        )
        join = request.join if join is None else join
        decisions = (request.decisions or None) if decisions is None else decisions
        tables = [name for name, table in {"join": join, "decisions": decisions}.items() if table is not None]
        # The parent's own decisions have been matched to its rows.
        limit = RowLimit.of(spec.model_copy(update={"decisions": None}), tables)
        limit.check(sum(rows for _, _, rows in parent.parts()))
        if join is not None:
            _attach_join(spec, read_keyed(join, spec.columns.key, spec.access, spec.limits), parent)
        attach_to_revision(spec, parent, decisions)
        attach_examples(spec, parent.spec.recipe, request.recipe)
        check_columns(spec, open_job_source(spec, parent))
        _attach_host_lists(spec, kept_host_lists(parent.spec, request.recipe))
        spec.heads = _head_digests(spec.recipe)
        return spec

    def _anchored(self, changes: Changes, inherited: HeadFiles) -> Changes:
        """A service keeps the names that --allow-model has."""
        return anchored(changes, inherited) if self.trusted else changes

    def _recipe_of_job(
        self, changes: Changes, collection: str | None, sample: Sampling | None, parent: Recipe | None = None
    ) -> Recipe:
        """A sample only reads its collection. If it joined, the full run would drop the sample's pairs as copies."""
        if not (sample and (name := sample.collection)):
            return self.recipe(changes, collection, parent)
        recipe = self.recipe(changes, name, parent)
        if name in recipe.dedup.against or not Collection(self.settings.data, name).latest().members:
            return recipe
        dedup = recipe.dedup.model_copy(update={"against": [*recipe.dedup.against, name]})
        return recipe.model_copy(update={"dedup": dedup})

    def _check_models(self, recipe: Recipe) -> None:
        presets = [Recipe.model_validate(preset.options) for preset in PRESETS.values()]
        for section, option in _MODEL_OPTIONS:
            name = getattr(getattr(recipe, section), option)
            served_elsewhere = (section, option) == ("recaption", "model") and recipe.recaption.endpoint
            if name and not served_elsewhere:
                known = [getattr(getattr(preset, section), option) for preset in presets]
                if section == "clip":  # one open_clip name stands for many weights
                    weights = [*CLIP_MODELS, *((preset.clip.model, preset.clip.pretrained) for preset in presets)]
                    known = [model for model, tag in weights if tag == recipe.clip.pretrained]
                self._check_model(name, f"recipe.{section}.{option}", [*known, *REVISIONS])

    def _check_model(self, name: str, field: str, known: list[str]) -> None:
        if name not in [*known, *self.settings.allow_model]:
            raise Forbidden(f"'{name}' is not allowed here. The operator can add it with --allow-model.", field)


def _has_finished(ledger: Ledger, spec: JobSpec) -> bool:
    """Asking for a finished run again only opens it, whatever limits there are now."""
    is_finished = ledger.out.has("report.json") and ledger.exists
    return is_finished and (ledger.spec.source, ledger.spec.changes) == (spec.source, spec.changes)


def _section(changes: Changes, name: str) -> Changes:
    section = changes.get(name)
    return section if isinstance(section, dict) else {}


def _head_digests(recipe: Recipe) -> dict[str, str]:
    return {name: head.digest for name, head in heads_in_use(recipe).items()}


def _attach_join(spec: JobSpec, table: pa.Table, parent: Ledger) -> None:
    join, attachment = prepare_join(table, parent)
    spec.joins, spec.parent = [*spec.joins, join], Parent(id=parent.spec.id, folder=parent.out.uri, joined=join.file)
    spec.attach(attachment)


def kept_host_lists(earlier: JobSpec, changes: Changes) -> dict[str, str]:
    """A file is read again only where `changes` name it, so that changing another option moves no verdict on hosts."""
    return {option: name for option, name in earlier.host_lists.items() if option not in _section(changes, "metadata")}


def _attach_host_lists(spec: JobSpec, kept: dict[str, str]) -> None:
    spec.host_lists = {}
    for option, path in spec.recipe.metadata.host_files.items():
        if option in kept:
            spec.host_lists[option] = kept[option]
        else:
            hosts = read_hosts(path, spec.access, spec.limits, f"recipe.metadata.{option}")
            spec.attach(attachment := Attachment.of(pa.table({"host": hosts})))
            spec.host_lists[option] = attachment.name

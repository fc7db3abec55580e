"""Collections: the kept images of many jobs, which later jobs are deduplicated against.

A collection is a numbered series of versions, each listing its members. Publishing a version fails if another job
has taken its number, which is all the locking there is. It holds across machines and separate `curate` runs.
"""

import re
from collections.abc import Callable, Iterable

from pydantic import BaseModel, ConfigDict

from pairsieve.errors import Conflict, InvalidInput, NotFound
from pairsieve.jobs.segments import Segment, divided
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import Recipe
from pairsieve.recipe.options import nearest
from pairsieve.schema.job import Deleted
from pairsieve.storage.folder import FORMAT_VERSION, Folder
from pairsieve.storage.row_reader import Part, RowReader

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
_WITH_SEGMENTS = 2  # the format of a version that has any, so that a release which knows none refuses it


class Member(BaseModel):
    """One job's kept images."""

    job: str
    lineage: str
    replaces: list[str] = []  # a job, and those that it replaced in its turn
    file: str  # in format 1, the Parquet file that has them all; otherwise only a name
    pairs: int
    relies_on: list[str]
    segments: list[Segment] | None = None  # None in format 1

    def layout(self) -> list[Segment]:
        """Its segments, or those that a migration writes beside its file."""
        return divided(self.file.removesuffix(".parquet"), self.pairs) if self.segments is None else self.segments

    def files(self) -> set[str]:
        return set([self.file] if self.segments is None else []).union(*(segment.files for segment in self.layout()))


class Version(BaseModel):
    number: int = 0
    model: str | None = None
    hash: str | None = None
    members: list[Member] = []

    def current(self, joining: JobSpec | None = None) -> list[Member]:
        """A job's latest revision, or its replacement, stands in for it. So does a job that is `joining`."""
        replaced = {joining and joining.replaces, *(job for member in self.members for job in member.replaces)}
        latest = {member.lineage: member for member in self.members if member.job not in replaced}
        return [member for lineage, member in latest.items() if not joining or lineage != joining.lineage]

    def replaced_with(self, job_id: str | None) -> list[str]:
        return next(([member.job, *member.replaces] for member in self.members if member.job == job_id), [])


class CollectionInfo(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    name: str
    model: str | None
    """The model whose embeddings it holds."""
    pairs: int
    jobs: list[str]


class Collection:
    def __init__(self, data: Folder, name: str) -> None:
        if not re.fullmatch(NAME_PATTERN, name):
            raise InvalidInput(
                f"'{name}' is not a collection's name. Use letters, digits, '_', '.' and '-'.", "collection"
            )
        self.name = name
        self.folder = data / f"collections/{name}"
        self._data = data

    def latest(self) -> Version:
        names = self.folder.names("versions")
        return self._version(names[-1]) if names else Version()

    def has_held(self, spec: JobSpec) -> bool:
        """Whether it holds or once held the job, another revision of it, or the one that it was to replace."""
        versions = (self._version(name) for name in reversed(self.folder.names("versions")))
        members = (member for version in versions for member in version.members)
        return any(member.lineage == spec.lineage or member.job == spec.replaces for member in members)

    def _version(self, name: str) -> Version:
        return Version.model_validate(self.folder.read_json(f"versions/{name}", _WITH_SEGMENTS))

    def resolved(self, member: Member) -> Member:
        """With its segments, if it is in format 1 and they have all been written."""
        if member.segments is None and member.files() <= {member.file, *self.folder.walk(f"members/{member.job}")}:
            return member.model_copy(update={"segments": member.layout()})
        return member

    def reader(self, members: Iterable[Member], listings: bool = False) -> RowReader:
        """Of the members' records, or else their listings. A file in format 1 is both."""
        parts: list[Part] = []
        for member in map(self.resolved, members):
            files = [(one.listing if listings else one.records, one.pairs) for one in member.layout()]
            parts += [(self.folder, *file) for file in (files if member.segments else [(member.file, member.pairs)])]
        return RowReader(parts)

    def info(self) -> CollectionInfo:
        version = self.latest()
        if not version.members:
            names = [collection.name for collection in list_collections(self._data)]
            hint = nearest(self.name, names) if names else "Fill one by naming it in a job."
            raise NotFound(f"There is no collection '{self.name}'. {hint}")
        return _info(self.name, version)

    def check(self, recipe: Recipe, joining: bool) -> Version:
        """The latest version, if its images were measured as `recipe` would measure them."""
        version = self.latest()
        model, hash = _model(recipe), _hash(recipe)
        if version.members and model != version.model and (joining or model):
            raise Conflict(
                f"The collection '{self.name}' holds embeddings of {version.model or 'no model'}, and this recipe "
                f"uses {model or 'none'}. Set clip.model and dedup.use_embeddings to match, or use another collection.",
                "collection",
            )
        if version.members and hash != version.hash and (joining or hash):
            raise Conflict(
                f"The collection '{self.name}' was filled with {version.hash or 'a method other than hash'}, and this "
                f"recipe uses {hash or 'another method'}. Set dedup.method to match, or use another collection.",
                "collection",
            )
        return version

    def join(self, member: Member, recipe: Recipe, seen: int) -> bool:
        """Add a job's images. False if the collection has changed since version `seen`, which they were compared to."""
        version = self.latest()
        if member in version.members:
            return True
        members = [*(self.resolved(other) for other in version.members if other.job != member.job), member]
        joined = Version(number=seen + 1, model=_model(recipe), hash=_hash(recipe), members=members)
        if version.number != seen or not self._publish(joined):
            return False
        for name in {one.file for one in version.members if one.segments is None} - _files(members):
            self.folder.remove(name)
        return True

    def tidy(self, job_ids: list[str]) -> None:
        """Remove these jobs' files that the latest version does not name."""
        named = _files(self.latest().members)
        for name in {name for job in job_ids for name in self.folder.walk(f"members/{job}")} - named:
            self.folder.remove(name)

    def amend(self, amended: Callable[[Member], Member]) -> None:
        """Publish a version with each member amended. A job that is about to join then decides again."""
        while True:
            version = self.latest()
            members = list(map(amended, version.members))
            if self._publish(version.model_copy(update={"number": version.number + 1, "members": members})):
                break
        self.tidy([member.job for member in members])

    def withdraw(self, job_id: str) -> list[str]:
        """Take a job's images out. Returns the jobs that dropped pairs as copies of them."""
        left = self._remove(lambda job: job == job_id)
        return [member.job for member in left.current() if job_id in member.relies_on]

    def take_out(self, job_id: str) -> Deleted:
        """`withdraw`, for a user who may have mistyped."""
        if job_id not in [member.job for member in self.latest().members]:
            raise NotFound(f"The collection '{self.name}' has no job '{job_id}'. {nearest(job_id, self.info().jobs)}")
        return Deleted(id=job_id, relied_on_by=self.withdraw(job_id))

    def delete(self) -> None:
        self.info()
        self._remove(lambda job: True)

    def _remove(self, goes: Callable[[str], bool]) -> Version:
        while True:
            version = self.latest()
            members = [member for member in version.members if not goes(member.job)]
            left = version.model_copy(update={"number": version.number + 1, "members": members})
            if members == version.members or self._publish(left):
                break
        for job in filter(goes, self.folder.names("members")):
            self.folder.remove(f"members/{job}")
        return left

    def _publish(self, version: Version) -> bool:
        has_segments = any(member.segments is not None for member in version.members)
        record = version.model_dump() | {"format_version": _WITH_SEGMENTS if has_segments else FORMAT_VERSION}
        try:
            self.folder.write_json(f"versions/{version.number:09d}.json", record, exclusive=True)
        except FileExistsError:
            return False
        return True


def list_collections(data: Folder) -> list[CollectionInfo]:
    names = [name for name in data.names("collections") if re.fullmatch(NAME_PATTERN, name)]
    versions = {name: Collection(data, name).latest() for name in names}
    return [_info(name, version) for name, version in versions.items() if version.members]


def _info(name: str, version: Version) -> CollectionInfo:
    members = version.current()
    pairs = sum(member.pairs for member in members)
    return CollectionInfo(name=name, model=version.model, pairs=pairs, jobs=[member.job for member in members])


def _files(members: list[Member]) -> set[str]:
    return {name for member in members for name in member.files()}


def _model(recipe: Recipe) -> str | None:
    return recipe.clip.name if recipe.dedup.use_embeddings else None


def _hash(recipe: Recipe) -> str | None:
    dedup = recipe.dedup
    return f"{dedup.hash} of size {dedup.hash_size}" if dedup.method == "hash" else None

"""The files of a job's ledger/ folder: what was asked, what was read, and what was measured."""

from collections.abc import Iterable
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from pairsieve.errors import InvalidInput
from pairsieve.jobs.signed_files import CARD, IGNORED
from pairsieve.jobs.spec import JobSpec, Terms
from pairsieve.jobs.uids import UIDS
from pairsieve.recipe import Recipe
from pairsieve.schema.job import Job
from pairsieve.schema.report import Report
from pairsieve.schema.verdict import VERDICT_SCHEMA
from pairsieve.storage.folder import Folder, footer_with

# Where in an output folder a run is written, while the one that it overwrites still stands.
REPLACEMENT = ".replacement"
_PARENT = "parent.parquet"
SIDES = pa.schema(map(VERDICT_SCHEMA.field, ["kept", "stage", "reason"]))


def outputs(recipe: Recipe) -> list[str]:
    """The files and folders that a job with this recipe may write beside ledger/."""
    export = recipe.export
    optional = {
        "shards": export.format == "webdataset",
        "images": export.is_loose,
        "data": export.format == "parquet",
        "embeddings": export.embeddings and export.format != "webdataset",
        "composition.csv": recipe.report.composition,
        "captions.md": recipe.recaption.enabled,
        UIDS: export.uids,
        CARD: export.card,
        IGNORED: export.card,
    }
    verdicts = [f"verdicts.{form}" for form in dict.fromkeys(["parquet", *export.verdicts])]
    return ["report.json", "report.html", *verdicts, *(name for name, is_written in optional.items() if is_written)]


class Plan(BaseModel):
    """Written when the whole source has been read."""

    chunks: list[int]  # the number of rows in each
    terms: Terms | None = None  # under which it was read; see `Ledger.first_terms`
    attached: str | None = None  # a fingerprint of the attached files whose columns the rows have
    drawn_from: int | None = None  # the source's rows, where these are a sample of them


class Ledger:
    """`out` is the job's output folder and `files` its ledger/. `data` is its data directory, if that has moved."""

    def __init__(self, out: Folder, data: Folder | None = None) -> None:
        self.out, self._data = out, data
        self.files = out / "ledger"
        self.scratch = out / ".scratch"

    @property
    def exists(self) -> bool:
        return self.files.has("job.json")

    @cached_property
    def spec(self) -> JobSpec:
        if not self.exists:
            raise InvalidInput(f"{self.out.uri} is not the output of a pairsieve job: it has no ledger/job.json.")
        return JobSpec.model_validate(self.files.read_json("job.json"))

    @property
    def data(self) -> Folder:
        """Where the job's collections are. A service's job lies in its data directory."""
        return self._data or Folder(self.spec.data_dir or self.out.uri.removesuffix(f"/jobs/{self.spec.id}"))

    def write_spec(self, spec: JobSpec) -> None:
        self.write_attachments(spec)
        self.files.write_json("job.json", spec.model_dump(mode="json"))

    def write_attachments(self, spec: JobSpec) -> None:
        for attachment in spec.unsaved:
            self.files.write(attachment.name, attachment.data)

    def replace_spec(self, spec: JobSpec) -> None:
        if spec != self.spec:
            self.files.write_json("job.json", spec.model_dump(mode="json"), replace=True)

    def forget_spec(self) -> None:
        self.files.remove("job.json")

    def remove_scratch(self) -> None:
        self.scratch.remove()
        self.out.remove_drafts()
        self.files.remove_drafts()
        for name in self.files.names("matches"):
            (self.files / f"matches/{name}").remove_drafts(inside=True)

    def read_end(self) -> Job | None:
        return Job.model_validate(self.files.read_json("end.json")) if self.files.has("end.json") else None

    def write_end(self, job: Job) -> None:
        if self.read_end() != job:
            self.forget_end()
        self.files.write_json("end.json", job.model_dump(mode="json"))

    def forget_end(self) -> None:
        self.files.remove("end.json")

    def read_report(self) -> Report:
        return Report.model_validate(self.out.read_json("report.json"))

    def read_plan(self) -> Plan | None:
        return Plan.model_validate(self.files.read_json("plan.json")) if self.files.has("plan.json") else None

    def write_plan(self, plan: Plan) -> None:
        self.files.write_json("plan.json", plan.model_dump(), replace=self.files.has("plan.json"))

    @property
    def has_inherited(self) -> bool:
        return self.files.has(_PARENT)

    def write_inheritance(self, sides: Iterable[pa.Table], terms: Terms) -> None:
        """The last file that a revision takes over: where its parent's verdicts fell, and the parent's terms.

        Each of `sides` becomes a row group. If they raise, nothing is written.
        """
        schema = SIDES.with_metadata(footer_with(terms.model_dump()))
        with self.files.create(_PARENT) as file, pq.ParquetWriter(file, schema) as writer:
            for table in sides:
                writer.write_table(table.select(SIDES.names).cast(SIDES))

    def read_parent_sides(self) -> pa.Table | None:
        return self.files.read_table(_PARENT) if self.has_inherited else None

    def parent_sides(self) -> tuple[Folder, str, int] | None:
        """The same, for a `RowReader`."""
        return (self.files, _PARENT, sum(rows for *_, rows in self.parts())) if self.has_inherited else None

    def first_terms(self) -> Terms:
        """Those of any file that does not note its own."""
        if not self.has_inherited:
            return self.spec.terms
        with self.files.parquet(_PARENT) as parquet:
            return Terms.model_validate(self.files.notes(parquet))

    def read_fingerprint(self) -> str | None:
        return self.files.read_json("source.json")["fingerprint"] if self.files.has("source.json") else None

    def write_fingerprint(self, fingerprint: str) -> None:
        self.files.write_json("source.json", {"fingerprint": fingerprint})

    @staticmethod
    def rows(chunk: int) -> str:
        return f"rows/{chunk:06d}.parquet"

    @staticmethod
    def measured(chunk: int) -> str:
        return f"measured/{chunk:06d}.parquet"

    def parts(self) -> list[tuple[Folder, str, int]]:
        """Where every chunk's measurements are, with its number of rows."""
        plan = self.read_plan()
        return [(self.files, self.measured(chunk), rows) for chunk, rows in enumerate(plan.chunks if plan else [])]

    def row_parts(self) -> list[tuple[Folder, str, int]]:
        """Likewise, where its rows are."""
        return [(self.files, self.rows(chunk), rows) for chunk, (*_, rows) in enumerate(self.parts())]

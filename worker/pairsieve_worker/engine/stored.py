"""The ledger's files of measurements. Each notes how its columns were measured, and only matching ones are reused."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from pairsieve.errors import Conflict
from pairsieve.jobs.image_refs import REF_COLUMNS as REF_COLUMNS
from pairsieve.jobs.image_refs import image_refs
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import Terms
from pairsieve.schema.report import Model
from pairsieve.schema.rows import Ref
from pairsieve.storage.folder import Folder
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import Measure, schema_of
from pairsieve_worker.models.registry import Models
from pairsieve_worker.models.versions import model_version

# Enough for pictures to be read a few at a time. Rows without any make larger groups, which are faster to open.
_PICTURES_PER_GROUP = 256


class Notes(BaseModel):
    fingerprints: dict[str, str] = {}
    models: dict[str, Model] = {}
    devices: list[str] = []
    terms: Terms | None = None  # under which the images were loaded; see `Ledger.first_terms`


def distinct_notes(notes: Iterable[Notes]) -> list[Notes]:
    return list({note.model_dump_json(): note for note in notes}.values())


def fingerprints(measures: Sequence[Measure]) -> dict[str, str]:
    return {measure.name: measure.fingerprint for measure in measures}


def read_part(
    folder: Folder, name: str, measures: Sequence[Measure], heavy: bool = False, also: Sequence[str] = ()
) -> tuple[pa.Table, Notes]:
    """The columns that hold for `measures`; thumbnails and embeddings only if `heavy`."""
    with folder.parquet(name) as parquet:
        notes = Notes.model_validate(folder.notes(parquet))
        valid = [measure for measure in measures if notes.fingerprints.get(measure.name) == measure.fingerprint]
        columns = [field.name for field in schema_of(valid) if heavy or field.type != pa.binary()]
        return parquet.read(list(dict.fromkeys([*also, *columns])), use_threads=False), notes


def check_one_revision(models: Iterable[Model]) -> None:
    """A fingerprint cannot tell the revision of a hub's model that nothing pins, and each cache may have another."""
    seen: dict[str, str | None] = {}
    for model in models:
        if (other := seen.setdefault(model.name, model.revision)) != model.revision and not model_version(model.name):
            raise Conflict(
                f"The job's rows were measured with two revisions of {model.name}, {other} and {model.revision}. "
                f"Name one in the recipe, as in {model.name}@{model.revision}."
            )


def write_part(
    folder: Folder,
    name: str,
    sheet: Sheet,
    measures: Sequence[Measure],
    models: Models,
    earlier: Notes | None = None,
    replace: bool = False,
    also: Sequence[pa.Field] = (),
) -> None:
    schema = pa.schema([*also, *schema_of(measures)])
    earlier = earlier or Notes()
    check_one_revision([*earlier.models.values(), *models.used.values()])
    notes = Notes(
        terms=earlier.terms,
        fingerprints=fingerprints(measures),
        models=earlier.models | models.used,
        devices=sorted({*earlier.devices, *filter(None, [models.device_used])}),
    )
    compression = {field.name: "none" if field.type == pa.binary() else "snappy" for field in schema}
    options: dict[str, Any] = {"row_group_size": _PICTURES_PER_GROUP} if "thumbnail" in schema.names else {}
    table = sheet.table(schema)
    folder.write_table(
        name,
        table,
        notes.model_dump(),
        replace=replace,
        compression=compression,
        use_dictionary=False,
        write_statistics=False,
        **options,
    )


def refs(ledger: Ledger, sheet: Sheet, rows: np.ndarray) -> list[Ref]:
    return image_refs(ledger, lambda name: sheet.values(name, rows))

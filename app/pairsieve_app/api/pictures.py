"""Asks a worker for a pair's image at its full size, since the API has no Pillow."""

import numpy as np
import pyarrow as pa

from pairsieve.errors import Forbidden, NotFound
from pairsieve.jobs.image_refs import FILE_PLACE, ROW_PLACE, image_refs
from pairsieve.jobs.redis.pictures import PictureCall
from pairsieve.jobs.search.verdict_file import VerdictFile
from pairsieve.storage.row_reader import RowReader
from pairsieve.web.cards import WITHHELD, cards
from pairsieve_app.api.service import Service

_FACES = pa.schema({"faces": pa.int64(), "face_candidates": pa.list_(pa.list_(pa.float32()))})


def verdict_of(verdicts: VerdictFile, row: int) -> pa.Table:
    if not 0 <= row < verdicts.rows:
        raise NotFound(f"The job has no row {row}: it has {verdicts.rows:,} rows, counted from 0.")
    return verdicts.page(np.array([row]))


def picture_call(service: Service, job_id: str, row: int) -> PictureCall:
    """Refuses any image that a card would not show."""
    ledger = service.finished(job_id)
    (pair,) = cards(ledger, ledger.read_report(), verdict_of(VerdictFile(ledger), row))
    if not pair["picture"]:
        error = NotFound if pair["withheld"] in (None, "removed", "unopened") else Forbidden
        raise error(WITHHELD[pair["withheld"] or "unopened"])
    rows, faces = np.array([row]), ledger.spec.recipe.faces
    stored = RowReader(ledger.parts()).read(rows, pa.schema([*FILE_PLACE, *_FACES])).to_pydict()
    stored |= RowReader(ledger.row_parts()).read(rows, ROW_PLACE).to_pydict()
    ((uri, offset, length),) = image_refs(ledger, stored.__getitem__)
    if not uri.startswith(f"{ledger.files.uri}/"):
        uri = service.intake.access.check(uri)
    candidates = stored["face_candidates"][0] if faces.enabled and stored["faces"] != [0] else []
    blur = [face[:4] for face in candidates if face[4] >= np.float32(faces.hidden_on_pages)]
    return PictureCall(file=(uri, offset, length), sha256=pair["sha256"], blur=blur, limits=ledger.spec.limits)

"""Tables in memory, and images in base64, through the client and the service."""

import base64
import hashlib
import io
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from pairsieve.errors import InvalidInput
from pairsieve.guards.access import Access
from pairsieve.schema.rows import Columns
from pairsieve.sources.memory import pack_table
from tests.harness import NO_MODELS, pairs, picture


def verdicts(service, source, **options):
    return service.verdicts(service.client.wait(service.client.submit(source, NO_MODELS, **options)))


def test_a_table_gets_the_verdicts_of_its_parquet_file(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in {"a.jpg": picture(1), "copy.jpg": picture(1), "small.jpg": picture(2, (90, 90))}.items():
        Path(name).write_bytes(data)
    images = ["a.jpg", "copy.jpg", "small.jpg", None, "a.jpg"]
    frame = pd.DataFrame({"image": images, "caption": "A soft pattern", "punsafe": [0.1, None, 0, 0, 0.9]})
    pq.write_table(pa.table(frame), "t.parquet")
    expected = verdicts(service, "t.parquet", upload=True)
    assert [verdict["stage"] for verdict in expected] == [None, "dedup", "size", "load", "metadata"]
    assert verdicts(service, frame) == verdicts(service, frame.to_dict("records")) == expected


@pytest.mark.parametrize("upload", [None, False])
def test_pillow_images_are_judged_as_their_files(service, upload):
    rows = [row | {"image": Image.open(io.BytesIO(row["image"]))} for row in pairs(2)]
    assert verdicts(service, rows, upload=upload) == verdicts(service, pairs(2), upload=False)


def test_a_table_can_be_submitted_again_under_its_key(service):
    jobs = [service.client.submit(pd.DataFrame(pairs(2)), NO_MODELS, idempotency_key="frame") for _ in range(2)]
    assert service.client.wait(jobs[0]).id == jobs[1].id


def test_only_a_list_can_be_left_for_the_service_to_read(service):
    rows = [*pairs(1), {"image": "s3://photos/a.jpg", "caption": "A soft pattern"}]
    assert [verdict["reason"] for verdict in verdicts(service, rows)] == [None, "path_not_allowed"]
    with pytest.raises(InvalidInput, match="DataFrame can only be uploaded"):
        service.client.submit(pd.DataFrame(pairs(1)), upload=False)


def test_an_uploaded_table_cannot_name_a_file_of_the_service(service, tmp_path):
    (tmp_path / "a.jpg").write_bytes(picture(1))
    pack_table(
        [*pairs(1), {"image": tmp_path / "a.jpg", "caption": "A pattern"}],
        Columns(),
        file := io.BytesIO(),
        None,
        Access(),
    )
    form = {"files": {"file": ("t.pairsieve", file.getvalue())}, "data": {"recipe": json.dumps(NO_MODELS)}}
    job = service.client.wait(service.http.post("/v1/jobs", **form).json()["id"])
    assert [verdict["sha256"] is not None for verdict in service.verdicts(job)] == [True, False]


def test_a_score_reads_base64_as_a_manifest_does(service):
    def score(image):
        return service.http.post("/v1/score", json={"image": image, "caption": "A pattern", "recipe": NO_MODELS})

    data = picture(1)
    plain = base64.b64encode(data).decode()
    spellings = [plain, f"data:image/jpeg;base64,{plain}", f"image/jpeg;base64,{plain}", f"\t{plain}\n"]
    spellings += [base64.encodebytes(data).decode(), base64.urlsafe_b64encode(data).decode().rstrip("=")]
    assert {score(image).json()["sha256"] for image in spellings} == {hashlib.sha256(data).hexdigest()}
    refusal = score("photos/cat.jpg")
    assert refusal.status_code == 422 and "curl -F image=@PATH" in refusal.json()["detail"]

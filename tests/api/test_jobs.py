import base64
import hashlib
import json
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pairsieve.errors import Conflict, InvalidInput, JobFailed, NotFound
from tests.harness import NO_MODELS, OFF, pairs, picture, write_manifest
from tests.image_server import ImageServer
from tests.sources.forms import write_forms, write_tar


def with_options(**sections):
    return NO_MODELS | sections


def brief(verdicts, *names):
    return [tuple(verdict[name] for name in names) for verdict in verdicts]


def test_one_set_of_pairs_gives_the_same_verdicts_in_every_form(service, tmp_path):
    rows = [
        ("007", picture(1), "A first soft pattern, in colour"),
        ("008", picture(1), 'A "second" pattern; the same file'),
        ("009", picture(2, (100, 100)), "A small soft pattern"),
        ("010", picture(3)[:900], "Half of a soft pattern"),
        ("011", picture(4, format="PNG"), "A café’s soft pattern"),
        ("012", picture(5), "2024"),
    ]
    jobs = {
        form: service.client.submit(source, NO_MODELS, upload=False)
        for form, source in write_forms(rows, tmp_path).items()
    }
    for form, job in jobs.items():
        verdicts = service.verdicts(service.client.wait(job))
        assert brief(verdicts, "caption") == [(caption,) for _, _, caption in rows], form
        assert brief(verdicts, "reason") == [
            (None,),
            ("exact_copy",),
            ("too_small",),
            ("truncated",),
            (None,),
            (None,),
        ], form


def test_local_files_uploaded_by_the_client_give_the_verdicts_of_a_path(service, tmp_path):
    rows = [
        *pairs(2),
        {"image": "gone.jpg", "caption": "A dog that has run away", "n": 3},
        {"caption": "A dog that never was"},
    ]
    manifest = write_manifest(tmp_path, rows)
    manifest.write_text(manifest.read_text() + "{broken\n")
    uploaded = service.verdicts(service.client.wait(service.client.submit(manifest, NO_MODELS)))
    names = ("key", "reason", "sha256", "image", "n")
    assert brief(uploaded, *names) == brief(service.verdicts(service.curate(manifest)), *names)
    assert uploaded[0]["image"] == "files/0.jpg"
    assert brief(uploaded, "reason") == [(None,), (None,), ("not_found",), ("no_image",), ("invalid_json",)]


def test_a_truncated_tar_fails_its_job(service, tmp_path):
    members = [
        (f"{row['key']}.{kind}", data) for row in pairs(20) for kind, data in [("jpg", row["image"]), ("txt", b"a b c")]
    ]
    with Path(write_tar(tmp_path / "cut.tar", members)).open("r+b") as tar:
        tar.truncate(tar.seek(0, 2) * 3 // 4)
    with pytest.raises((InvalidInput, JobFailed), match=r"cut\.tar"):
        service.curate(tmp_path / "cut.tar")


def test_other_columns_pass_through_and_awkward_keys_stay_apart(service, tmp_path):
    keys = ["a.b", "a.b", "../c", "007"]
    table = {"key": keys, "image": [picture(n) for n in range(4)], "caption": ["=A soft pattern of colours"] * 4}
    pq.write_table(
        pa.table({**table, "width": pa.array([1, 2, 3, 4], pa.int32()), "tags": [["x"]] * 4}), tmp_path / "m.parquet"
    )
    job = service.curate(tmp_path / "m.parquet", with_options(export={"shard_size": 3}))
    verdicts = pq.read_table(service.folder(job) / "verdicts.parquet")
    assert (verdicts["key"].to_pylist(), verdicts["input_width"].type, verdicts["width"][0].as_py()) == (
        keys,
        pa.int32(),
        240,
    )
    stored = []
    for shard in sorted((service.folder(job) / "shards").glob("*.tar")):
        with tarfile.open(shard) as tar:
            stored += [
                (member.name, json.load(tar.extractfile(member))) for member in tar if member.name.endswith(".json")
            ]
    assert len(dict(stored)) == 4
    assert [(record["input_width"], record["tags"]) for _, record in stored] == [(n, ["x"]) for n in (1, 2, 3, 4)]


def test_an_img2dataset_folder_is_read_as_it_is(service, shared_data):
    verdicts = service.verdicts(service.client.wait(service.client.submit(shared_data / "img2dataset", NO_MODELS)))
    assert len(verdicts) == 30
    assert sum(verdict["reason"] == "download_failed" for verdict in verdicts) == 2


def test_eight_exif_turns_are_one_picture(service, shared_data):
    files = sorted((shared_data / "odd-images/exif").glob("*.jpg"))
    job = service.curate(
        [{"image": file, "caption": "A waterfall in a green landscape"} for file in files], with_options(dedup={})
    )
    assert service.client.report(job).funnel[-1].reasons == {"near_copy": 7}


def test_each_url_is_fetched_once_and_a_dropped_row_not_at_all(service, tmp_path):
    with ImageServer({f"{n}.jpg": picture(n) for n in range(4)}) as web:
        rows = [{"url": web.url(f"files/{n % 3}.jpg"), "caption": "A soft pattern of colours"} for n in range(600)]
        rows += [
            {"url": web.url("files/3.jpg"), "caption": "IMG_1.JPG"},
            {"url": web.url("status/404"), "caption": "A dog that has run away"},
        ]
        job = service.curate(write_manifest(tmp_path, rows), with_options(language=OFF))
        assert sorted(web.hits.values()) == [1, 1, 1, 1]
        assert service.client.score(web.url("status/404"), "A soft pattern", NO_MODELS).reason == "http_404"
        assert service.client.score(web.url("files/3.jpg"), "A soft pattern", NO_MODELS).kept
    assert job.kept == 3
    assert brief(service.verdicts(job)[-2:], "reason") == [("file_name",), ("http_404",)]


def test_the_client_takes_pairs_as_pandas_gives_them(service):
    job = service.curate(
        [{"img": picture(1), "caption": "A soft pattern", "punsafe": float("nan"), "n": np.int64(3)}],
        columns={"image": "img"},
    )
    assert brief(service.verdicts(job), "kept", "punsafe", "n") == [(True, None, 3)]


def test_a_long_integer_in_a_request_keeps_its_digits(service):
    pair = {"image": base64.b64encode(picture(0)).decode(), "caption": "A soft pattern", "post": 10**24 + 1}
    job = service.http.post("/v1/jobs", json={"pairs": [pair], "recipe": NO_MODELS}).json()["id"]
    assert service.verdicts(service.client.wait(job))[0]["post"] == str(10**24 + 1)


def test_each_of_many_shards_holds_its_own_pairs(service, tmp_path):
    rows = pairs(71)
    job = service.curate(rows, NO_MODELS | {"export": {"shard_size": 2}})
    stored = []
    for shard in sorted(service.client.download(job, tmp_path).glob("shards/*.tar")):
        with tarfile.open(shard) as tar:
            stored.append({one.name: tar.extractfile(one).read() for one in tar if one.name.endswith(".jpg")})
    assert stored == [{f"{row['key']}.jpg": row["image"] for row in rows[n : n + 2]} for n in range(0, 71, 2)]


def test_checksums_are_verified_when_asked(service):
    rows = [{**row, "MD5": hashlib.md5(picture(0)).hexdigest().upper()} for row in pairs(2)]
    job = service.curate(rows, with_options(load={"checksum_column": "md5", "checksum": "md5"}))
    assert brief(service.verdicts(job), "reason") == [(None,), ("checksum_mismatch",)]


def test_verdicts_are_paged_and_filtered(service):
    job = service.curate([*pairs(5), *pairs(3)])
    first = service.http.get(f"/v1/jobs/{job.id}/verdicts", params={"kept": True, "limit": 3}).json()
    rest = service.http.get(f"/v1/jobs/{job.id}/verdicts", params={"kept": True, "offset": first["next_offset"]}).json()
    assert (brief(first["verdicts"] + rest["verdicts"], "row"), rest["total"], rest["next_offset"]) == (
        [(n,) for n in range(5)],
        5,
        None,
    )
    assert [verdict.duplicate_of for verdict in service.client.verdicts(job, stage="dedup", reason="exact_copy")] == [
        "k0",
        "k1",
        "k2",
    ]


@pytest.mark.parametrize(
    ("body", "field", "fix"),
    [
        ({"pairs": [{"caption": "x"}], "recipe": {"clip": {"min_scor": 1}}}, "recipe.clip.min_scor", "'min_score'"),
        ({"sorce": "x"}, "sorce", "'source'"),
        ({}, "body", "either `source` or `pairs`"),
        ({"pairs": [{"caption": "x"}]}, "columns.image", "caption-hygiene"),
        ({"pairs": [{"url": "x.jpg", "text": "y"}], "columns": {"caption": "alt"}}, "columns.caption", "text"),
        (
            {"pairs": [{"url": "x.jpg", "text": "y", "nsfw": 1}], "recipe": {"metadata": {"limits": {"nswf": 1}}}},
            "recipe.metadata.limits",
            "nsfw",
        ),
    ],
)
def test_a_wrong_request_gets_a_problem_document(service, body, field, fix):
    response = service.http.post("/v1/jobs", json=body)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["field"] == field
    assert fix in response.json()["detail"]


def test_a_job_is_accepted_listed_downloaded_and_deleted(service, tmp_path):
    tar = write_tar(tmp_path / "shard.tar", [("a.jpg", picture(1)), ("a.txt", b"A soft pattern of colours")])
    with Path(tar).open("rb") as file:
        response = service.http.post("/v1/jobs", files={"file": file}, data={"recipe": json.dumps(NO_MODELS)})
    assert (response.status_code, response.headers["location"]) == (202, f"/v1/jobs/{response.json()['id']}")
    seen = []
    job = service.client.wait(response.json()["id"], progress=seen.append)
    assert seen[-1] == job == service.client.jobs()[0]
    folder = service.client.download(job, tmp_path / "out")
    assert (folder / "shards/00000.tar").read_bytes() == (service.folder(job) / "shards/00000.tar").read_bytes()
    with pytest.raises(Conflict, match="already holds"):
        service.client.download(job, folder)
    service.client.delete(job)
    assert not service.folder(job).exists()
    with pytest.raises(NotFound):
        service.client.job(job)

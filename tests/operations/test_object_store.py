"""An API and two workers that share only Redis and an S3 server."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from s3fs import S3FileSystem

from pairsieve.errors import Unavailable
from pairsieve.storage.folder import Folder
from tests.harness import Server, flags, picture, redis_server, run, start_worker, wait_for
from tests.image_server import ImageServer
from tests.operations.cluster import CHUNK, RECIPE, result
from tests.operations.s3_servers import calls_changed, refusal, s3_server
from tests.operations.traps import Traps
from tests.steps.takedown import traces

DATA = "s3://pairs/data"
IN_PARTS = 101 << 20
HASHED = RECIPE | {"dedup": {"method": "hash", "use_embeddings": False}}


@pytest.fixture(scope="module", params=["moto", "minio"])
def s3(request, tmp_path_factory):
    with s3_server(request.param, tmp_path_factory.mktemp("s3")) as (store, _):
        yield store


@pytest.fixture(scope="module")
def site(s3, tmp_path_factory):
    """Each process has a temporary folder of its own, and no other folder in its settings."""
    folder, machines = tmp_path_factory.mktemp("site"), [tmp_path_factory.mktemp("m") for _ in range(2)]
    traps = Traps(folder / "traps")
    with ExitStack() as running:
        url, _ = running.enter_context(redis_server(folder))
        for machine in machines:
            with traps.armed(TMPDIR=machine):
                running.enter_context(start_worker(machine, url, DATA, log_level="debug", cores=1, device="cpu"))
        allowed = {"allow_path": "s3://pairs/input", "allow_host": "127.0.0.1"}
        with traps.armed(TMPDIR=folder):
            api = running.enter_context(Server(folder, data_dir=DATA, redis_url=url, chunk_size=CHUNK, **allowed))
        wait_for(lambda: api.http.get("/readyz").json()["workers"] == 2)
        yield SimpleNamespace(api=api, machines=machines, redis_url=url)
    assert not traps.outside()


def test_two_workers_finish_one_job_from_a_bucket(s3, site, manifest, undisturbed, tmp_path):
    s3.pipe({f"pairs/input/files/{file.name}": file.read_bytes() for file in manifest.parent.glob("files/*")})
    s3.pipe("pairs/input/manifest.jsonl", manifest.read_bytes())
    job = site.api.curate("s3://pairs/input/manifest.jsonl", RECIPE)
    files = result(site.api.client.download(job, tmp_path))
    # A missing file's verdict says where it was looked for.
    assert files == undisturbed | {"verdicts.parquet": files["verdicts.parquet"]}
    assert [verdict.key for verdict in site.api.client.verdicts(job, stage="load")] == ["k18", "k30"]
    assert site.api.http.post("/v1/jobs", json={"source": f"{DATA}/jobs/{job.id}/shards"}).status_code == 403


def test_two_workers_share_a_divided_job(site, manifest, tmp_path):
    recipe = RECIPE | {"dedup": {"method": "pixels"}}
    with Server(tmp_path, data_dir=DATA, redis_url=site.redis_url, chunk_size=CHUNK, part_size=CHUNK) as dividing:
        jobs = [api.client.wait(api.client.submit(manifest, recipe)) for api in (site.api, dividing)]
    assert "search" in site.api.client.report(jobs[1]).timings.steps
    whole, divided = (result(site.api.client.download(job, tmp_path / job.id)) for job in jobs)
    assert divided == whole


def test_two_workers_read_many_files_from_a_bucket(s3, site):
    captions = [f"A soft pattern of colours, number {number}" for number in range(30)]
    s3.pipe(
        {f"pairs/input/many/{at:02d}.jsonl": json.dumps({"caption": one}).encode() for at, one in enumerate(captions)}
    )
    job = site.api.curate("s3://pairs/input/many", {"load": {"enabled": False}})
    verdicts = site.api.client.verdicts(job)
    assert [(one.key, one.caption) for one in verdicts] == [(str(row), one) for row, one in enumerate(captions)]
    assert not [name for name in s3.find(f"{DATA}/jobs/{job.id}") if "/planning/" in name]


def test_both_workers_download_and_either_reads_the_others_images(site):
    """One worker has threads for four chunks, so five that are held at once prove that both take part."""
    with ImageServer({f"{seed}": picture(seed) for seed in range(40)}) as web:
        rows = [{"image": web.url(f"held/{seed}"), "caption": "A soft pattern of colours"} for seed in range(40)]
        job = site.api.client.submit(rows, RECIPE | {"load": {"timeout": 600}})
        wait_for(lambda: web.active == 40)
        web.release()
        assert site.api.client.wait(job).kept == 40
        assert set(web.hits.values()) == {1}
    for machine in site.machines:
        lines = map(json.loads, (machine / "worker.log").read_text().splitlines())
        assert any(line.get("job") == job.id and line.get("task", "").startswith("measure") for line in lines)


def test_upload_revision_collection_and_delete(s3, site, manifest, tmp_path):
    client = site.api.client
    first = client.wait(client.submit(manifest, HASHED, collection="all", limit=10))
    second = client.wait(client.submit(manifest, HASHED, collection="all", limit=16))
    assert [one.duplicate_of_job for one in client.verdicts(second, reason="in_collection")] == [first.id] * 9
    assert client.delete(first).relied_on_by == [second.id]

    revision = client.wait(client.revise(second))
    client.delete(second)
    assert revision.kept == first.kept + second.kept
    assert [(one.pairs, one.jobs) for one in client.collections()] == [(revision.kept, [revision.id])]
    assert set(result(client.download(revision, tmp_path))) >= {"00000.tar", "00001.tar"}
    wait_for(lambda: not [name for name in s3.find(DATA) if first.id in name or second.id in name or "/." in name])
    assert not s3.find(f"{DATA}/arriving")
    wait_for(lambda: not [draft for machine in site.machines for draft in machine.glob(".*")])


def test_a_takedown_in_a_bucket(s3, site, tmp_path):
    client = site.api.client
    with ImageServer({row["key"]: row["image"] for row in traces.rows()}) as web:
        rows = [row | {"image": web.url(f"files/{row['key']}")} for row in traces.rows()[:9]]
        job = client.wait(client.submit(rows, HASHED | {"recaption": {"enabled": False}}, collection="kept-out"))
        s3.get(f"{DATA}/jobs/{job.id}", str(tmp_path / "before"), recursive=True)
        sought = traces.traces_of(tmp_path / "before") | {"URL": rows[1]["image"].encode()}
        with ThreadPoolExecutor(2) as threads:
            both = list(threads.map(lambda row: client.remove(job, url=rows[row]["image"]), [1, 4]))
        assert [len(removal.pairs) for removal in both] == [4, 1] and client.job(job).kept == 4
        later = client.wait(client.submit(rows[1:3], HASHED | {"recaption": {"enabled": False}}, collection="kept-out"))
    assert [verdict.reason for verdict in client.verdicts(later)] == ["removed", "in_collection"]
    for place in (f"jobs/{job.id}", f"jobs/{later.id}", "collections/kept-out"):
        s3.get(f"{DATA}/{place}", str(tmp_path / "after" / place), recursive=True)
    assert traces.found(sought, tmp_path / "before") and not traces.found(sought, tmp_path / "after")
    for one in (job, later):
        client.delete(one)
    s3.rm(f"{DATA}/collections/kept-out", recursive=True)


def test_a_run_in_a_bucket_is_overwritten(s3, manifest):
    out = Folder("s3://pairs/out")
    for limit in (10, 2):
        run("curate", manifest, "--out", out.uri, *flags(RECIPE), "--limit", limit, "--overwrite")
    assert out.read_json("report.json")["input"] == out.read_json("ledger/job.json")["limit"] == 2
    assert out.names() == ["ledger", "report.html", "report.json", "shards", "verdicts.parquet"]
    assert out.names("shards") == ["00000.parquet", "00000.tar"]


def test_a_cancelled_job_is_resumed(site):
    with ImageServer({f"{seed}": picture(seed) for seed in range(3)}) as web:
        rows = [{"image": web.url(f"held/{seed}"), "caption": "A soft pattern of colours"} for seed in range(3)]
        job = site.api.client.submit(rows, RECIPE | {"load": {"timeout": 600}})
        wait_for(lambda: web.active == 3)
        site.api.client.cancel(job)
        web.release()
        assert site.api.client.wait(site.api.client.resume(job)).kept == 3


def test_the_first_writer_wins(s3):
    folder, other = Folder("s3://pairs/race"), Folder("s3://pairs/other")
    folder.write("name", b"first")
    folder.write("name", b"second")
    with pytest.raises(FileExistsError):
        folder.write("name", b"third", exclusive=True)
    other.write("name", b"fourth")
    folder.adopt("name", other)
    assert folder.read("name") == b"first"
    assert s3.find("pairs/race") == ["pairs/race/name"]


def test_of_writers_that_race_exactly_one_is_told_that_it_won(s3):
    folder = Folder("s3://pairs/crowd")

    def wins(number):
        with suppress(FileExistsError):
            folder.write("name", b"%d" % number, exclusive=True)
            return True

    with ThreadPoolExecutor(8) as pool:
        winners = [number for number, won in enumerate(pool.map(wins, range(8))) if won]
    assert winners == [int(folder.read("name"))]


def test_an_upload_in_parts_loses_to_a_file_that_appears_meanwhile(s3):
    folder, rival = Folder("s3://pairs/parts"), b"first"

    def meddle(method, arguments):
        put = "put_object", {"Bucket": "pairs", "Key": "parts/name", "Body": rival}
        return put if method == "complete_multipart_upload" else None

    with calls_changed(meddle), pytest.raises(FileExistsError), folder.create("name", exclusive=True) as file:
        file.truncate(IN_PARTS)
    assert folder.read("name") == rival
    assert not s3.list_multipart_uploads("pairs")


def test_a_server_that_heeds_the_condition_only_on_whole_files_keeps_the_first(s3):
    folder = Folder("s3://pairs/whole")
    folder.write("name", b"first")

    def forget(method, arguments):
        if method == "complete_multipart_upload":
            del arguments["IfNoneMatch"]

    with calls_changed(forget), folder.create("name") as file:
        file.truncate(IN_PARTS)
    assert folder.size("name") == len(b"first")


def test_a_write_is_sent_again_after_a_conflict_with_one_that_never_landed(s3):
    folder, conflicts = Folder("s3://pairs/conflict"), [refusal(409, "ConditionalRequestConflict")]

    def conflict(method, arguments):
        if method == "put_object" and arguments["Key"] == "conflict/name" and conflicts:
            raise conflicts.pop()

    with calls_changed(conflict):
        folder.write("name", b"first", exclusive=True)
    assert (folder.read("name"), conflicts) == (b"first", [])


@pytest.mark.parametrize("fault", ["ignores", "does not implement"])
def test_a_server_without_conditional_writes_is_refused(s3, fault):
    bucket = fault.replace(" ", "-")
    s3.mkdir(bucket)

    def lack(method, arguments):
        if arguments.pop("IfNoneMatch", None) and fault != "ignores":
            raise refusal(501, "NotImplemented")

    with calls_changed(lack), pytest.raises(Unavailable, match=f"{fault} conditional writes"):
        Folder(f"s3://{bucket}/data").write("name", b"first")
    assert not s3.find(bucket)


def test_a_store_that_fails_is_not_taken_for_a_missing_file(s3):
    folder = Folder("s3://pairs/race")
    assert not folder.has("absent")
    with patch.object(S3FileSystem, "_call_s3", side_effect=OSError("down")), pytest.raises(OSError, match="down"):
        folder.has("absent")

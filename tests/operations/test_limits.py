"""Each limit, on an API that has them set low."""

import gzip
import json
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import psutil
import pytest

from pairsieve.errors import JobFailed, TooLarge
from tests.harness import NO_MODELS, pairs, picture, wait_for, write_manifest
from tests.operations.cluster import API_KEY, SMALL_LIMITS

CAPTION = "A soft pattern of colours"
TEXT_ONLY = {"load": {"enabled": False}}
FORM = {"Content-Type": "multipart/form-data; boundary=B"}
FILE_PART = b'--B\r\nContent-Disposition: form-data; name="%s"; filename="rows.jsonl"\r\n\r\n'


def upload(api, name, data):
    return api.http.post("/v1/jobs", files={"file": (name, data)}, data={"recipe": json.dumps(TEXT_ONLY)})


def padded_rows(size):
    return (json.dumps({"caption": CAPTION}).ljust(49_999) + "\n").encode() * (size // 50_000)


def send_without_end(api, path, start, headers):
    """The status that comes back while the body is still being sent; None if 200 MB bring none."""
    fields = {"Host": "localhost", "X-API-Key": API_KEY, "Transfer-Encoding": "chunked", **headers}
    head = f"POST {path} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in fields.items()) + "\r\n"
    with socket.create_connection(("127.0.0.1", api.port)) as connection:
        connection.sendall(head.encode())
        for block in [start, *[b"x" * 100_000] * 2000]:
            try:
                connection.sendall(b"%x\r\n%s\r\n" % (len(block), block))
                return int(connection.recv(100, socket.MSG_DONTWAIT).split()[1])
            except BlockingIOError:
                continue
    return None


def test_upload_bytes(cluster, strict):
    file = padded_rows(SMALL_LIMITS["upload_bytes"])
    assert strict.client.wait(upload(strict, "rows.jsonl", file).json()["id"]).input == 6
    refusal = upload(strict, "rows.jsonl", file + b" ")
    assert refusal.status_code == 413
    assert "300,000 bytes" in refusal.json()["detail"]
    assert not list((cluster.data / "arriving").iterdir())


@pytest.mark.parametrize(
    ("path", "start", "headers", "status"),
    [
        ("/v1/jobs", b'{"source": "', {}, 413),
        ("/v1/jobs/1/revisions", b'{"recipe": "', {}, 413),
        ("/v1/score", b'{"image": "', {}, 413),
        ("/v1/jobs", FILE_PART % b"file", FORM, 413),
        ("/v1/score", FILE_PART % b"image", FORM, 413),
        ("/v1/jobs", FILE_PART % b"other", FORM, 413),
        ("/v1/jobs", b"--B\r\nContent-Disposition: ", FORM, 422),
    ],
)
def test_a_body_without_end_is_refused_while_it_arrives(strict, path, start, headers, status):
    assert send_without_end(strict, path, start, headers) == status


def test_json_bytes(strict):
    with pytest.raises(TooLarge, match="200,000 bytes"):
        strict.client.submit([{"caption": "x" * SMALL_LIMITS["json_bytes"]}], TEXT_ONLY, upload=False)


@pytest.mark.parametrize("depth", [250, 300, 2000])
@pytest.mark.parametrize("field", ['"pairs": [{"caption": %s}]', '"source": "x", "recipe": {"clip": %s}'])
def test_deeply_nested_json_is_refused(strict, field, depth):
    nested = '{"a":' * depth + "1" + "}" * depth
    assert strict.http.post("/v1/jobs", content="{" + field % nested + "}").status_code == 422


@pytest.mark.parametrize("field", [{"limit": "9" * 30}, {"recipe": json.dumps({"size": {"min_side": "9" * 30}})}])
def test_a_number_past_64_bits_is_refused(strict, field):
    row = json.dumps({"image": "absent.jpg", "caption": CAPTION})
    assert strict.http.post("/v1/jobs", files={"file": ("rows.jsonl", row)}, data=field).status_code == 422


def test_an_upload_streams_to_storage(cluster):
    api, peaks = psutil.Process(cluster.api.popen.pid), []

    def body():
        yield FILE_PART % b"file"
        for _ in range(200):
            peaks.append(api.memory_info().rss)
            yield bytes(1_000_000)
        wait_for(lambda: sum(file.stat().st_size for file in cluster.data.glob("arriving/*/*/.*")) > 190_000_000)
        peaks.append(api.memory_info().rss)

    assert cluster.api.http.post("/v1/jobs", content=body(), headers=FORM).status_code == 422
    assert max(peaks) - peaks[0] < 50_000_000
    assert not list((cluster.data / "arriving").iterdir())


def test_inline_pairs(strict):
    assert strict.curate([{"caption": CAPTION}] * 5, TEXT_ONLY).input == 5
    with pytest.raises(TooLarge, match="At most 5 pairs"):
        strict.client.submit([{"caption": CAPTION}] * 6, TEXT_ONLY, upload=False)


def test_image_bytes_pixels_and_caption_length_cost_only_their_rows(strict, manifest):
    rows = pairs(4)
    rows[0]["image"] = rows[0]["image"].ljust(SMALL_LIMITS["image_bytes"] + 1)
    rows[1]["image"] = picture(1, (400, 251))
    rows[2]["caption"] = CAPTION.ljust(SMALL_LIMITS["caption_chars"] + 1, "s")
    verdicts = strict.verdicts(strict.curate(write_manifest(manifest.parent / "limits", rows)))
    assert [one["reason"] for one in verdicts] == ["file_too_large", "too_many_pixels", "caption_too_long", None]

    for row, limit in ((rows[0], "40,000 bytes"), (rows[2], "200 characters")):
        with pytest.raises(TooLarge, match=limit):
            strict.client.score(row["image"], row["caption"], NO_MODELS)
    assert strict.client.score(rows[1]["image"], CAPTION, NO_MODELS).reason == "too_many_pixels"


def test_unpacked_bytes(strict, manifest):
    rows, archive = padded_rows(10 * SMALL_LIMITS["unpacked_bytes"]), BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("rows.jsonl", rows)
    assert upload(strict, "rows.zip", archive.getvalue()).status_code == 413
    file = manifest.with_name("rows.jsonl.gz")
    file.write_bytes(gzip.compress(rows))
    # The size of a gzip stream is known only as it is read, by the API or by the job.
    with pytest.raises((TooLarge, JobFailed), match="unpacks to more than 1,000,000 bytes"):
        strict.curate(file, TEXT_ONLY)


def test_active_jobs(strict, traps, manifest):
    held, jobs = [], []
    for key in ("first", "second"):
        held.append(traps.before("report.json"))
        jobs.append(strict.client.submit(manifest, TEXT_ONLY, upload=False, idempotency_key=key))
        held[-1].wait()
    for refusal in (upload(strict, "rows.jsonl", b"{}"), strict.http.post("/v1/jobs", json={"source": str(manifest)})):
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "30")
    assert strict.client.submit(manifest, TEXT_ONLY, upload=False, idempotency_key="first").id == jobs[0].id

    for trap in held:
        trap.release()
    assert [strict.client.wait(job).input for job in jobs] == [40, 40]
    assert strict.curate(manifest, TEXT_ONLY).input == 40


def test_waiting_scores(cluster, strict):
    def score(_):
        form = {"caption": CAPTION, "recipe": json.dumps(NO_MODELS)}
        return strict.http.post("/v1/score", files={"image": picture(1)}, data=form).status_code

    worker = psutil.Process(cluster.worker.popen.pid)
    with ThreadPoolExecutor(3) as threads:
        worker.suspend()
        try:
            calls = [threads.submit(score, number) for number in range(3)]
            wait_for(lambda: any(call.done() for call in calls))
        finally:
            worker.resume()
    assert sorted(call.result() for call in calls) == [200, 200, 429]

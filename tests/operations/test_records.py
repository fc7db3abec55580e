"""What the service leaves on disk, in its metrics and in its logs."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
from prometheus_client.parser import text_string_to_metric_families

from pairsieve.storage.folder import FORMAT_VERSION
from tests.harness import wait_for
from tests.operations.cluster import RECIPE, hold_second_chunk, scratch

NO_EMBEDDINGS = {"dedup": {"method": "hash", "use_embeddings": False}}


def metrics(api):
    families = text_string_to_metric_families(api.http.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def ended(cluster, job):
    """The folder of a job that has succeeded and that no task is left of."""
    home = cluster.home(cluster.wait(job))
    wait_for(lambda: not cluster.redis.keys(f"pairsieve:job:{job.id}:*"))
    return home


def test_every_stored_record_has_a_format_version(cluster, manifest):
    home = ended(cluster, cluster.api.client.submit(manifest, RECIPE | NO_EMBEDDINGS, collection="versioned"))
    files = [file for top in (home, cluster.data / "collections/versioned") for file in top.rglob("*.*")]
    versions = {file: json.loads(file.read_text()) for file in files if file.suffix == ".json"} | {
        file: json.loads(pq.read_metadata(file).metadata[b"pairsieve"]) for file in files if file.suffix == ".parquet"
    }
    for file in (file for file in files if file.suffix == ".arrow"):
        versions[file] = json.loads(pa.ipc.open_file(file).schema.metadata[b"pairsieve"])
    later = {
        (file.parent.name, one["format_version"])
        for file, one in versions.items()
        if one["format_version"] != FORMAT_VERSION
    }
    assert later == {("versions", 2)}
    assert {file.parent.name for file in versions} >= {"ledger", "rows", "measured", "shards", "versions"}
    assert {file.suffix for file in files if file not in versions} == {".tar", ".html", ".pairsieve"}


def test_scratch_files_go_with_the_jobs_end_and_the_ledger_with_delete(cluster, traps, manifest):
    trap, job = traps.before("report.json"), cluster.api.client.submit(manifest, RECIPE)
    trap.wait()
    assert scratch(cluster.home(job))
    trap.release()
    home = ended(cluster, job)
    assert not scratch(home)
    assert not list((cluster.data / "arriving").iterdir())
    assert list(home.glob("ledger/blobs/*"))

    cluster.api.client.delete(job)
    assert not home.exists()
    assert not cluster.redis.keys(f"pairsieve:job:{job.id}*")


def test_metrics_count_pairs_seconds_the_queue_and_latency(cluster, manifest):
    before = metrics(cluster.api)
    trap, job = hold_second_chunk(cluster, manifest)
    gauges = [("pairsieve_queue_depth",), ("pairsieve_active_jobs",), ("pairsieve_workers",)]
    wait_for(lambda: list(map(metrics(cluster.api).get, gauges)) == [1, 1, 1])
    trap.release()
    ended(cluster, job)

    growth = {name: value - before.get(name, 0) for name, value in metrics(cluster.api).items()}
    for stage in cluster.api.client.report(job).funnel:
        assert growth["pairsieve_stage_pairs_total", stage.stage] == stage.input
        assert growth["pairsieve_stage_dropped_total", stage.stage] == stage.dropped
    assert growth["pairsieve_step_pairs_total", "measure"] == 40
    assert growth["pairsieve_stage_seconds_total", "load"] > 0
    assert growth["pairsieve_step_seconds_total", "export"] > 0
    assert growth["pairsieve_request_seconds_count", "submit_job", "202"] == 1
    assert growth["pairsieve_queue_depth",] == 0


def test_logs_are_json_with_job_ids(cluster, manifest):
    starts = {log: log.stat().st_size for log in (cluster.api.log, cluster.worker.log)}
    job = cluster.submit(manifest)
    ended(cluster, job)
    lines = [json.loads(line) for log, start in starts.items() for line in log.read_bytes()[start:].splitlines()]
    ours = [line for line in lines if line.get("job") == job.id]
    assert all({"time", "level", "logger", "message"} <= set(line) for line in lines)
    assert [line["message"] for line in ours if line["level"] == "info"] == ["Queued.", "Succeeded."]
    assert {"plan", "measure:4", "decide"} <= {line.get("task") for line in ours}

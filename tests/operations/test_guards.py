"""Who may call the service, and what a call may reach. Every forbidden place here is one that the test set up."""

import hmac
import json
import re
from unittest.mock import patch

import httpx
import open_clip
import psutil
import pytest

from pairsieve.errors import Forbidden, JobFailed
from pairsieve.recipe import resolve
from pairsieve.recipe.models import REVISIONS
from pairsieve_app.api.authentication import same_secret
from tests.harness import NO_MODELS, ROOT, pairs, picture, run, write_manifest
from tests.image_server import ImageServer
from tests.operations import endpoint
from tests.operations.cluster import API_KEY, RECAPTION, REDIS_PASSWORD

CAPTION = "A soft pattern of colours"


def test_with_no_key_only_loopback_is_bound(cluster, tmp_path):
    sockets = psutil.Process(cluster.api.popen.pid).net_connections()
    assert [one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    assert "Set PAIRSIEVE_API_KEY" in run("serve", "--host", "192.0.2.1", code=1, data_dir=tmp_path).stderr


def test_the_key_guards_every_route_but_the_probes(strict):
    paths = strict.http.get("/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "x", path)) for path in paths for method in paths[path]]
    routes += [("get", path) for path in ("/", "/docs", "/openapi.json", "/healthz/", "/no-such-route")]
    with httpx.Client(base_url=strict.url) as stranger:
        for key in (None, API_KEY[:-1], f"{API_KEY}x"):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            statuses = {route: stranger.request(*route, headers=headers).status_code for route in routes}
            assert {path for (_, path), status in statuses.items() if status != 401} == {"/healthz", "/readyz"}
        assert stranger.get("/v1/jobs", headers={"X-API-Key": API_KEY}).status_code == 200


def test_the_key_is_compared_in_constant_time():
    with patch("hmac.compare_digest", wraps=hmac.compare_digest) as compare:
        assert not same_secret("short", "a much longer key")
    given, key = compare.call_args.args
    assert len(given) == len(key)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "rebound.test"}, 403),
        ({"Host": "127.0.0.1.rebound.test"}, 403),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_with_no_key_other_hosts_and_origins_are_refused(cluster, headers, status):
    assert cluster.api.http.get("/v1/jobs", headers=headers).status_code == status


def test_neither_a_source_nor_a_row_leads_outside_the_allowed_paths(strict, manifest, tmp_path):
    outside, root = write_manifest(tmp_path, pairs(1)), manifest.parent
    (root / "link").symlink_to(tmp_path)
    up = f"{root}/../{tmp_path.name}"
    ways = [tmp_path, f"file://{tmp_path}", up, root / "link", f"simplecache::file://{tmp_path}", "s3://other"]
    for way in ways:
        with pytest.raises(Forbidden):
            strict.curate(f"{way}/{outside.name}")
    rows = [{"image": f"{way}/files/0.jpg", "caption": CAPTION} for way in [*ways, root]]
    verdicts = strict.verdicts(strict.curate(write_manifest(root / "rows", rows)))
    assert [verdict["reason"] for verdict in verdicts] == ["path_not_allowed"] * len(ways) + [None]


def test_a_jobs_files_do_not_lead_outside_its_folder(cluster, manifest):
    job, other = (cluster.api.curate(manifest, limit=1) for _ in range(2))
    for path in (f"%2e%2e/{other.id}/report.json", f"..%2f{other.id}%2freport.json", str(manifest), "a/" * 3000 + "a"):
        assert cluster.api.http.get(f"/v1/jobs/{job.id}/files/{path}").status_code == 404


def test_sources_rows_and_scores_obey_the_address_rule(strict):
    with ImageServer({"one.jpg": picture(1), "rows.jsonl": b"{}"}) as private:
        with pytest.raises(Forbidden, match="--allow-host"):
            strict.curate(private.url("files/rows.jsonl"))
        url = private.url("files/one.jpg")
        (verdict,) = strict.verdicts(strict.curate([{"image": url, "caption": CAPTION}]))
        assert "--allow-host" in verdict["detail"]
        assert strict.client.score(url, CAPTION, NO_MODELS).reason == verdict["reason"]
        assert not private.requests


@pytest.mark.parametrize(
    "choice",
    [
        {"clip": {"model": "someone/model", "min_score": 0.1}},
        {"clip": {"pretrained": "/weights.pt", "min_score": 0.1}},
        {"safety": {"model": "someone/model"}},
        {"recaption": {"model": "someone/model"}},
        {"recaption": {"agreement_model": "someone/model"}},
        {"recaption": {"endpoint": "http://127.0.0.1:1/v1"}},
        {"aesthetic": {"head": "/head.json"}},
    ],
)
def test_a_request_chooses_only_among_allowed_models_and_endpoints(cluster, manifest, choice):
    recipe = NO_MODELS | choice
    with pytest.raises(Forbidden):
        cluster.submit(manifest, recipe)
    with pytest.raises(Forbidden):
        cluster.api.client.score(picture(1), CAPTION, recipe)


def test_default_models_are_pinned_and_no_foreign_code_is_run():
    recipe = resolve(NO_MODELS)
    clip = open_clip.get_pretrained_cfg(recipe.clip.model, recipe.clip.pretrained)["hf_hub"].rstrip("/")
    for name in (clip, recipe.recaption.model, recipe.recaption.agreement_model):
        assert re.fullmatch("[0-9a-f]{40}", REVISIONS[name])
    code = {file: file.read_text() for top in ("pairsieve", "app", "worker") for file in (ROOT / top).rglob("*.py")}
    assert [file.name for file in code if re.search(r"\bpickle\.load", code[file])] == ["pipes.py"]
    assert not re.search(r"(trust_remote_code|allow_pickle)\W+True|weights_only\W+False", "".join(code.values()))


def test_no_secret_in_logs_reports_or_errors(cluster, strict):
    texts = []
    with ImageServer({f"{seed}": picture(seed) for seed in range(4)}) as web:

        def signed(name):
            return web.url(f"files/{name}?signature=query-secret").replace("//", "//user:url-secret@")

        rows = [{"image": signed(seed), "caption": CAPTION if seed else "IMG_1.jpg"} for seed in range(6)]
        web.files["rows.jsonl"] = "\n".join(map(json.dumps, rows)).encode()
        job = cluster.wait(cluster.submit(signed("rows.jsonl"), RECAPTION))
        texts += [str(verdict["detail"]) for verdict in cluster.api.verdicts(job)]
        texts += [(cluster.home(job) / name).read_text() for name in ("report.json", "report.html")]
        texts.append(cluster.api.http.get(f"/v1/jobs/{job.id}/files/ledger/job.json").text)
        with pytest.raises(JobFailed, match="HTTP 401"):
            refused = {"recaption": {"endpoint": "local", "model": "refused"}}
            cluster.wait(cluster.submit(signed("rows.jsonl"), RECAPTION | refused))
        for api in (cluster.api, strict):
            answer = api.http.post("/v1/jobs", json={"source": signed("absent.jsonl"), "recipe": NO_MODELS})
            assert answer.is_client_error
            texts += [answer.text, api.client.score(signed("absent"), CAPTION, NO_MODELS).detail]
    texts += [strict.http.get(path).text for path in ("/", "/v1/jobs", "/metrics")]
    texts += [log.read_text() for log in (cluster.api.log, strict.log, cluster.worker.log)]

    for secret in ("query-secret", "url-secret", API_KEY, REDIS_PASSWORD, endpoint.KEY):
        assert not [text[max(0, text.find(secret) - 200) :][:300] for text in texts if secret in text]

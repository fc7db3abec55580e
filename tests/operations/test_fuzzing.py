"""Schemathesis against the OpenAPI document."""

from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.harness import OFF, picture

MODEL_STAGES = ("aesthetic", "clip", "safety", "recaption")


def without_addresses(value):
    """With no colon, no generated text is a URL. The `cluster` fixture checks that nothing reached outside."""
    if isinstance(value, dict):
        return {name: without_addresses(item) for name, item in value.items()}
    if isinstance(value, list):
        return [without_addresses(item) for item in value]
    if isinstance(value, bytes):
        return value.replace(b":", b"_")
    if hasattr(value, "data"):  # Schemathesis's file
        return without_addresses(value.data)
    return value.replace(":", "_") if isinstance(value, str) else value


def without_models(recipe):
    """The options of model stages are still validated."""
    if not isinstance(recipe, dict):
        return recipe
    off = dict.fromkeys(MODEL_STAGES, OFF) | {"dedup": {"method": "exact", "use_embeddings": False}}
    return recipe | {name: part | off[name] for name in off if isinstance(part := recipe.get(name, {}), dict)}


def confine(case, real, job, manifest):
    """Keep a request on this machine and off the models. If `real`, aim it at things that exist."""
    body = case.body = without_addresses(case.body)
    if isinstance(body, dict):
        if case.media_type == "application/json":
            body["recipe"] = without_models(body.get("recipe", {}))
            if real and case.path == "/v1/jobs" and not body.get("pairs"):
                body["source"] = str(manifest)
        else:
            body["recipe"] = body.get("recipe") or '{"load": {"enabled": false}}'
            if real and "image" in body:
                body["image"] = picture(1)
    if real and "job_id" in (case.path_parameters or {}) and case.method != "DELETE":
        case.path_parameters["job_id"] = job.id


@pytest.mark.parametrize("mode", [GenerationMode.POSITIVE, GenerationMode.NEGATIVE])
def test_no_request_gets_a_5xx(cluster, manifest, mode):
    job, statuses = cluster.api.curate(manifest, limit=3), Counter()
    schema = schemathesis.openapi.from_url(f"{cluster.api.url}/openapi.json")
    for operation in (found.ok() for found in schema.get_all_operations()):
        # Any text is valid in a path, so only these have invalid values.
        if mode == GenerationMode.NEGATIVE and not (operation.body or operation.query):
            continue

        @seed(7)
        @settings(
            max_examples=40 if operation.body else 8,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode), st.booleans())
        def answers(case, real):
            confine(case, real, job, manifest)
            answer = case.call()
            statuses[answer.status_code] += 1
            assert answer.status_code < 500, f"{case.as_curl_command()}\n{answer.text}"

        answers()
    for other in cluster.api.client.jobs(limit=1000):
        assert "failed 3 times" not in (other.error or "") or other.created_at < job.created_at
        if not other.finished:
            cluster.api.http.post(f"/v1/jobs/{other.id}/cancel")
    # An invalid request is mostly refused before its job is looked for, so only valid ones are sure to meet a 404.
    assert ({422} if mode == GenerationMode.NEGATIVE else {200, 202, 404, 422}) <= set(statuses)

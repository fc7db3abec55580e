"""Each fault is that of a real Redis."""

import subprocess

import pytest
from redis import Redis, RedisError

from pairsieve.jobs.redis.errors import explain, is_outage
from tests.deploy.programs import need
from tests.harness import NO_MODELS, Server, free_port, picture, redis_server, run

SECRET = "hunter2"


def faults(url):
    """Of a command, a transaction and a script, those that fail."""
    redis, found = Redis.from_url(url), []
    for call in (
        lambda: redis.set("a", SECRET),
        lambda: redis.pipeline().set("a", SECRET).set("b", SECRET).execute(),
        lambda: redis.eval("redis.call('SET', KEYS[1], ARGV[1])", 2, "a", "b", SECRET),
    ):
        try:
            call()
        except RedisError as error:
            found.append(error)
    assert found
    assert not [error for error in found if SECRET in str(explain(error)) or "127.0.0.1" in str(explain(error))]
    return found


@pytest.mark.parametrize(
    ("options", "url", "cause"),
    [
        (f"--requirepass {SECRET}", "redis://{}", "password"),
        ("--requirepass other", f"redis://:{SECRET}@{{}}", "password"),
        ("--cluster-enabled yes --cluster-port {}", "redis://{}", "cluster mode"),
        ("--cluster-enabled yes --cluster-port {}", "redis://{}/1", "cluster mode"),
        ("--maxmemory 1", "redis://{}", "out of memory"),
        ("--replicaof 127.0.0.1 {}", "redis://{}", "read-only replica"),
        ("--min-replicas-to-write 1", "redis://{}", "Not enough good replicas"),
        ("--rename-command EVAL OTHER", "redis://{}", "the command EVAL"),
        ("--user default on nopass ~* +@all -eval", "redis://{}", "the command EVAL"),
        ("--user default on nopass ~other:* +@all", "redis://{}", "keys pairsieve:*"),
        ("", "redis://{}/99", "no database"),
    ],
)
def test_a_refusal_says_its_cause_and_no_secret(tmp_path, options, url, cause):
    with redis_server(tmp_path, None, *options.format(free_port()).split()) as (address, _):
        for error in faults(url.format(address.removeprefix("redis://"))):
            assert cause in str(explain(error))
            assert not is_outage(error)


def test_a_redis_that_is_away_is_an_outage():
    for error in faults(f"redis://:{SECRET}@127.0.0.1:{free_port()}"):
        assert str(explain(error)).startswith("Redis does not answer: Connection refused.")
        assert is_outage(error)


def test_each_mistake_with_tls_is_named(tmp_path):
    need("redis-server")
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", key, "-out"]
    subprocess.run([*need("openssl"), *request, certificate], check=True, capture_output=True)
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with redis_server(tmp_path, None, *tls) as (plain, _):
        for url, cause in {
            f"rediss://127.0.0.1:{port}": "certificate is not trusted",
            f"redis://127.0.0.1:{port}": "start its URL with rediss://",
            plain.replace("redis:", "rediss:") + "?socket_connect_timeout=0.3": "TLS",
        }.items():
            assert cause in str(explain(faults(url)[0]))


def test_a_command_ends_at_once_with_the_cause(tmp_path):
    (tmp_path / "a.jpg").write_bytes(picture(1))
    with redis_server(tmp_path, None, "--replicaof", "127.0.0.1", free_port()) as (replica, _):
        for url, cause in {replica: "read-only replica", f"redis://:{SECRET}/1@127.0.0.1:1": "Percent-encode"}.items():
            said = run("score", tmp_path / "a.jpg", "A dog", code=1, redis_url=url, workers=1, data_dir=tmp_path).stderr
            assert cause in said
            assert "Traceback" not in said
            assert SECRET not in said


def test_the_api_answers_with_the_cause(tmp_path):
    with redis_server(tmp_path) as (url, _), Server(tmp_path, redis_url=url) as api:
        Redis.from_url(url).config_set("maxmemory", 1)
        answer = api.http.post("/v1/jobs", json={"pairs": [{"image": "AAAA", "caption": "A dog"}], "recipe": NO_MODELS})
        assert (answer.status_code, answer.json()["detail"][:22]) == (503, "Redis is out of memory")

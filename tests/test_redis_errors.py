"""Each fault is that of a real Redis."""

import subprocess

import pytest
from redis import Redis, RedisError

from pairsieve.jobs.redis_errors import explain, is_outage
from tests.deploy.programs import need
from tests.harness import free_port, redis_server

SECRET = "hunter2"


def faults(url):
    """Of a command, a transaction and a script, those that fail."""
    redis, found = Redis.from_url(url, socket_timeout=0.5), []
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
            f"rediss://127.0.0.1:{port}?socket_timeout=30": "certificate is not trusted",
            f"redis://127.0.0.1:{port}?socket_timeout=30": "start its URL with rediss://",
            plain.replace("redis:", "rediss:"): "TLS",
        }.items():
            assert cause in str(explain(faults(url)[0]))

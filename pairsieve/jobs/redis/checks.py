"""Checks at start that a Redis and its URL are usable."""

from typing import Any

from redis import ConnectionPool

from pairsieve.errors import InvalidInput


def check_url(url: str) -> str:
    try:
        ConnectionPool.from_url(url).make_connection()
    except (ValueError, TypeError):
        # The library's message may quote a part of the password.
        raise InvalidInput(
            "This is not a URL of Redis, such as redis://:PASSWORD@HOST:6379/0, or it has an unknown option. "
            "Percent-encode any / ? # in the password.",
            "--redis-url",
        ) from None
    return url


def check_redis(redis: Any) -> bool:
    """Run a script that writes two keys, as jobs do. That fails on a cluster, a replica or a restricted user."""
    script = "for _, key in ipairs(KEYS) do redis.call('SET', key, 1, 'PX', 1) end return 1"
    return bool(redis.register_script(script)(["pairsieve:check:a", "pairsieve:check:b"]))

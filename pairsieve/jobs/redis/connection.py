"""The connection to Redis."""

from functools import cache
from typing import Any

from redis import Redis


@cache
def connect(url: str) -> Any:
    """One connection pool per process, large enough for every thread. The timeout exceeds our longest blocking wait."""
    return Redis.from_url(url, socket_timeout=15, socket_connect_timeout=3, max_connections=10_000)


def run_id(redis: Any) -> str:
    """Changes whenever the server restarts."""
    return str(redis.info("server")["run_id"])

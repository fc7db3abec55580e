"""A browser's proof that it was given the API key: a random cookie, which counts while Redis has a record of it."""

import hashlib
import hmac
import secrets
from typing import Any

COOKIE = "pairsieve_session"
SECONDS = 7 * 86_400


def same_secret(given: str, secret: str) -> bool:
    """In constant time, whatever the two lengths."""
    return hmac.compare_digest(*(hashlib.sha256(text.encode()).digest() for text in (given, secret)))


class Sessions:
    """A record holds only for the run of Redis that wrote it, since a snapshot would bring back ended sessions."""

    def __init__(self, redis: Any, key: str) -> None:
        self._redis, self._key = redis, key

    def begin(self) -> str:
        cookie = secrets.token_urlsafe()
        self._redis.set(self._record(cookie), self._run(), ex=SECONDS)
        return cookie

    def is_open(self, cookie: str) -> bool:
        run = self._redis.get(self._record(cookie))
        return run is not None and run.decode() == self._run()

    def end(self, cookie: str) -> None:
        self._redis.delete(self._record(cookie))

    def _record(self, cookie: str) -> str:
        """Its name does not give the cookie away, and another key leads to another name."""
        return f"pairsieve:session:{hmac.new(self._key.encode(), cookie.encode(), 'sha256').hexdigest()}"

    def _run(self) -> str:
        return str(self._redis.info("server")["run_id"])

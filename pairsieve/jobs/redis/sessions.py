"""Signed-in browsers. Each has a random cookie, which is valid while Redis has a record of it."""

import hmac
import secrets
from typing import Any

from pairsieve.jobs.redis.connection import run_id

SECONDS = 7 * 86_400


class Sessions:
    """A restart of Redis ends all sessions, since its snapshot could bring back ones that had been signed out."""

    def __init__(self, redis: Any, api_key: str) -> None:
        self._redis, self._api_key = redis, api_key

    def begin(self) -> str:
        cookie = secrets.token_urlsafe()
        self._redis.set(self._record_key(cookie), run_id(self._redis), ex=SECONDS)
        return cookie

    def is_open(self, cookie: str) -> bool:
        run = self._redis.get(self._record_key(cookie))
        return run is not None and run.decode() == run_id(self._redis)

    def end(self, cookie: str) -> None:
        self._redis.delete(self._record_key(cookie))

    def _record_key(self, cookie: str) -> str:
        """An HMAC, so that Redis never holds the cookie, and changing the API key ends every session."""
        return f"pairsieve:session:{hmac.new(self._api_key.encode(), cookie.encode(), 'sha256').hexdigest()}"

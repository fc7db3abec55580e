"""Which of a job's tasks is fetching a URL or a robots.txt, and what came of it, so that each is fetched once.

A job has one hash for this. The measure step decides what its fields and values mean.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pairsieve.jobs.redis.keys import job_key

# A field, the value that it is expected to have (empty for none), and its new value.
Swap = tuple[str, bytes, bytes]
# The EXISTS keeps the hash of a job that has ended from being made anew.
_SWAP = """
local field, expected, new = unpack(ARGV)
local held = redis.call('HGET', KEYS[1], field) or ''
if held ~= expected then return held end
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], field, new) end
return new
"""


class DownloadClaims:
    def __init__(self, redis: Any) -> None:
        self._redis = redis
        self._swap = redis.register_script(_SWAP)

    def claim(self, job_id: str, fields: Sequence[bytes], value: bytes) -> list[bytes | None]:
        """Give `value` to the fields that have none. Returns the value of each; None if the job has just ended."""
        with self._redis.pipeline(transaction=False) as pipe:
            for field in fields:
                pipe.hsetnx(_key(job_id), field, value)
            return list(pipe.hmget(_key(job_id), fields).execute()[-1])

    def write(self, job_id: str, values: Mapping[bytes, bytes]) -> None:
        self._redis.hset(_key(job_id), mapping=values)

    def compare_and_swap(self, job_id: str, swaps: Iterable[Swap]) -> list[bytes]:
        """Returns the value of each field afterwards."""
        with self._redis.pipeline(transaction=False) as pipe:
            for swap in swaps:
                self._swap([_key(job_id)], swap, pipe)
            return list(pipe.execute())

    def forget(self, job_id: str) -> None:
        self._redis.delete(_key(job_id))


def _key(job_id: str) -> str:
    return job_key(job_id, "fetched")

"""A job's chunks tell each other through Redis what each site's robots.txt says, so that only one of them asks."""

import asyncio
import time
from contextlib import suppress

import orjson

from pairsieve.errors import BadRow
from pairsieve.jobs.redis.download_claims import Swap
from pairsieve_worker.images.download.robots import FetchRules
from pairsieve_worker.steps.task import Task

# How an entry starts: a task is fetching the file, has its rules, or has failed.
_BY, _RULES, _FAILED = b"b", b"r", b"f"
# RFC 9309 lets an answer stand for a day.
_DAY = 86_400
# A chunk that was started again may not want a site that it once claimed.
_LONGEST_WAIT = 300


class SharedRobots:
    """For one chunk, on the downloader's loop."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._ours = _BY + task.name.encode()
        self._waiting: list[tuple[Swap, asyncio.Future[tuple[bytes, bool]]]] = []
        self._sender: asyncio.Task[None] | None = None

    async def once(self, site: str, fetch: FetchRules) -> bytes:
        field = f"robots:{int((time.time() - self._task.spec.created_at.timestamp()) / _DAY)}:{site}"
        entry = await self._claim(field)
        if entry == self._ours:
            try:
                entry = _RULES + await fetch()
            except BadRow as error:
                entry = _FAILED + orjson.dumps([error.reason, error.detail])
            await self._swap(field, self._ours, entry)
        if entry.startswith(_FAILED):
            raise BadRow(*orjson.loads(entry[1:]))
        return entry[1:]

    async def _claim(self, field: str) -> bytes:
        """Another chunk's result, or this one's claim."""
        expected, waited = b"", 0.0
        while True:
            entry, is_abandoned = await self._swap(field, expected, self._ours)
            if entry == self._ours or entry.startswith((_RULES, _FAILED)):
                return entry
            if not entry or is_abandoned or waited > _LONGEST_WAIT:
                expected = entry
            else:
                await asyncio.sleep(pause := min(0.02 + waited / 2, 2))
                waited += pause

    def _swap(self, field: str, expected: bytes, new: bytes) -> asyncio.Future[tuple[bytes, bool]]:
        """A chunk may have thousands of sites, so all that wait go to Redis together."""
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(((field, expected, new), answer))
        if not self._sender or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())
        return answer

    async def _send_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                entries = await asyncio.to_thread(self._send, [swap for swap, _ in batch])
            except Exception as error:
                for _, answer in batch:
                    with suppress(asyncio.InvalidStateError):  # cancelled
                        answer.set_exception(error)
            else:
                for (_, answer), entry in zip(batch, entries, strict=True):
                    with suppress(asyncio.InvalidStateError):
                        answer.set_result(entry)

    def _send(self, swaps: list[Swap]) -> list[tuple[bytes, bool]]:
        """Each entry, and whether it is the claim of a chunk that no longer runs."""
        job_id, board = self._task.spec.id, self._task.store.board
        entries = board.downloads.compare_and_swap(job_id, swaps)
        claims = {entry for entry in entries if entry.startswith(_BY)} - {self._ours}
        abandoned = {claim for claim in claims if not board.is_leased(job_id, claim[1:].decode())}
        return [(entry, entry in abandoned) for entry in entries]

"""Sends one pair to a worker and waits for its verdict."""

import asyncio
import time
from typing import Any

import orjson
from redis.asyncio import Redis

from pairsieve.errors import Busy, InvalidInput, TooLarge, Unavailable, error_for
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.redis.board import connect
from pairsieve.jobs.redis.presence import Presence
from pairsieve.jobs.redis.scoring import LANES, PATIENCE_SECONDS, ScoreCall
from pairsieve.jobs.submit import Intake
from pairsieve.recipe import Changes, merge
from pairsieve.schema.requests import Score, ScoreOptions


def _job_cutoffs(ledger: Ledger) -> Changes:
    """A finished job's recipe, with each `keep_top` turned into the value that it came to."""
    cutoffs = ledger.out.read_json("report.json")["cutoffs"]
    limits = {stage: {"max_score" if stage == "safety" else "min_score": at} for stage, at in cutoffs.items()}
    screen = {"safety": {"enabled": True}} if ledger.spec.recipe.safety.enabled else {}
    return merge(merge(ledger.spec.changes, screen), limits)


class Scoring:
    def __init__(self, intake: Intake, redis_url: str) -> None:
        self._intake = intake
        self._limits = intake.settings.limits
        self._redis: Any = Redis.from_url(redis_url, max_connections=self._limits.waiting_scores + 1, socket_timeout=30)
        self._presence = Presence(connect(redis_url))
        self._waiting = 0

    def prepare(self, image: bytes | str, options: ScoreOptions, job: Ledger | None = None) -> ScoreCall:
        """`image` is the file, or its URL. With a `job`, its recipe and its model are the base."""
        if len(image) > self._limits.image_bytes:
            raise TooLarge(f"The image is over the limit of {self._limits.image_bytes:,} bytes.", "image")
        if len(options.caption) > self._limits.caption_chars:
            raise TooLarge(f"The caption is over the limit of {self._limits.caption_chars:,} characters.", "caption")
        recipe = self._intake.recipe(
            merge(_job_cutoffs(job) if job else {}, options.recipe), parent=job.spec.recipe if job else None
        )
        if options.recaption and not recipe.recaption.enabled:
            raise InvalidInput("This recipe has the recaption stage off. Set recaption.enabled=true.", "recaption")
        return ScoreCall(
            caption=options.caption,
            metadata=options.metadata,
            recipe=recipe,
            recaption=options.recaption,
            url=image if isinstance(image, str) else None,
            hosts=self._intake.settings.allow_host,
            limits=self._limits,
            sent_to=self._workers(),
        )

    async def score(self, call: ScoreCall, image: bytes | str) -> Score:
        if self._waiting >= self._limits.waiting_scores:
            raise Busy(f"{self._waiting} pairs are waiting to be scored. Try again shortly, or submit a job.")
        message, lane = call.pack(image if isinstance(image, bytes) else b""), LANES[call.recaption]
        workers, deadline, reply = set(call.sent_to), time.monotonic() + PATIENCE_SECONDS, None
        self._waiting += 1
        try:
            await self._redis.rpush(lane, message)
            while not (reply := await self._redis.blpop([call.reply_key], timeout=1)):
                if time.monotonic() > deadline:
                    raise Unavailable(f"No worker answered within {PATIENCE_SECONDS} s.")
                before, workers = workers, set(await asyncio.to_thread(self._workers))
                # A worker that has gone may have taken the call with it.
                if before - workers:
                    await self._redis.pipeline().lrem(lane, 1, message).lpush(lane, message).execute()
        finally:
            self._waiting -= 1
            if not reply:
                await self._redis.lrem(lane, 1, message)
        status, body = orjson.loads(reply[1])
        if status != 200:
            raise error_for(status)(body["detail"], body["field"])
        return Score.model_validate(body)

    def _workers(self) -> list[str]:
        return [worker.name for worker in self._presence.require()]

"""How one pair travels to a worker and back: a Redis list that workers drain in batches, and a list for the answer."""

import uuid
from typing import Any

import orjson
from pydantic import BaseModel, Field

from pairsieve.guards.limits import Limits
from pairsieve.recipe import Recipe

# Writing a caption takes so much longer than scoring that it has a lane of its own.
LANES = {False: "pairsieve:scores", True: "pairsieve:scores-with-caption"}
# A worker may have to download a model first.
PATIENCE_SECONDS = 600


class ScoreCall(BaseModel):
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    caption: str
    metadata: dict[str, float | None]
    recipe: Recipe
    recaption: bool
    url: str | None
    hosts: list[str]
    limits: Limits
    sent_to: list[str]  # the workers that were alive
    problem: tuple[str, str] | None = None  # the reason and detail of a failed download

    @property
    def reply_key(self) -> str:
        return f"pairsieve:score:{self.id}"

    def pack(self, image: bytes) -> bytes:
        return self.model_dump_json().encode() + b"\n" + image

    @classmethod
    def unpack(cls, message: bytes) -> tuple["ScoreCall", bytes]:
        head, _, image = message.partition(b"\n")
        return cls.model_validate_json(head), image

    def answer(self, redis: Any, status: int, body: dict[str, Any]) -> None:
        redis.pipeline().rpush(self.reply_key, orjson.dumps([status, body])).expire(self.reply_key, 60).execute()

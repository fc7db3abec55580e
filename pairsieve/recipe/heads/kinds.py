"""What kind of image a picture is, by a linear head on one model's embedding."""

import hashlib
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict

from pairsieve.recipe.weights import weights_name

Kind = Literal["photo", "illustration", "graphic", "screenshot", "document"]
KINDS: tuple[str, ...] = get_args(Kind)
_SHIPPED = Path(__file__).with_name("files") / "kinds"


class KindHead(BaseModel):
    """An image is of the kind with the highest bias + weights . x, for its unit-length embedding x."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format_version: Literal[1] = 1
    model: str
    pretrained: str | None
    credit: str
    kinds: list[str]
    biases: list[float]
    weights: list[list[float]]

    def classify(self, embeddings: np.ndarray) -> list[str]:
        return [self.kinds[best] for best in (embeddings @ np.array(self.weights).T + self.biases).argmax(1)]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(include={"kinds", "biases", "weights"}).encode()).hexdigest()


def find_kind_head(model: str, pretrained: str | None) -> KindHead | None:
    return _shipped().get(weights_name(model, pretrained))


@cache
def _shipped() -> dict[str, KindHead]:
    heads = [KindHead.model_validate_json(path.read_bytes()) for path in _SHIPPED.glob("*.json")]
    return {weights_name(head.model, head.pretrained): head for head in heads}

"""Aesthetic heads: small functions from one model's image embedding to a score from 0 to 10."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pairsieve.errors import InvalidInput
from pairsieve.recipe.weights import weights_name

_SHIPPED = Path(__file__).with_name("files")
_FIELD = "aesthetic.head"
_FIX = 'Make one with `pairsieve fit-aesthetic` and name it in aesthetic.head, or set aesthetic.score="none".'


class Head(BaseModel):
    """score = bias + weights . x + sum of curvature * (axis . x)^2, for a unit-length embedding x."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format_version: Literal[1] = 1
    model: str
    pretrained: str | None
    credit: str
    min_score: float
    bias: float
    weights: list[float]
    curvatures: list[float] = []
    axes: list[list[float]] = []

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if [len(axis) for axis in self.axes] != [len(self.weights)] * len(self.curvatures):
            raise ValueError("each curvature needs one axis as long as the weights")
        return self

    def score(self, embeddings: np.ndarray) -> np.ndarray:
        if embeddings.shape[1] != len(self.weights):
            raise InvalidInput(
                f"The head takes embeddings of {len(self.weights)} numbers, not {embeddings.shape[1]}. {_FIX}", _FIELD
            )
        along = embeddings @ np.array([self.weights, *self.axes]).T
        scores: np.ndarray = self.bias + along[:, 0] + along[:, 1:] ** 2 @ np.array(self.curvatures)
        return scores.clip(0, 10).astype(np.float32)

    @cached_property
    def digest(self) -> str:
        """Changes when the scores do; the threshold and the credit are no part of it."""
        numbers = self.model_dump_json(include={"bias", "weights", "curvatures", "axes"})
        return hashlib.sha256(numbers.encode()).hexdigest()

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json() + "\n", "utf-8")


class PublishedHead(Head):
    """A head that someone else hosts. It has no weights until a worker fetches them."""

    url: str

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()


_PUBLISHED = [
    PublishedHead(
        model=model,
        pretrained="openai",
        credit="LAION-Aesthetics Predictor V1 (github.com/LAION-AI/aesthetic-predictor).",
        min_score=0,
        bias=0,
        weights=[],
        url=f"https://github.com/LAION-AI/aesthetic-predictor/raw/main/sa_0_4_{name}_linear.pth",
    )
    for model, name in (("ViT-B-32", "vit_b_32"), ("ViT-B-16", "vit_b_16"), ("ViT-L-14", "vit_l_14"))
]


def find_head(path: str | None, model: str, pretrained: str | None) -> Head:
    """The head in the file at `path`, else the one that is known to belong to the model."""
    heads = [_read(Path(path))] if path else [*map(_read, sorted(_SHIPPED.glob("*.json"))), *_PUBLISHED]
    wanted = weights_name(model, pretrained)
    for head in heads:
        if weights_name(head.model, head.pretrained) == wanted:
            return head
    if path:
        raise InvalidInput(f"The head in {path} belongs to {head_owner(path)}, not to {wanted}. {_FIX}", _FIELD)
    raise InvalidInput(f"No aesthetic head is known for {wanted}. {_FIX}", _FIELD)


def head_owner(path: str) -> str:
    """The `weights_name` of the model that the head in a file belongs to."""
    head = _read(Path(path))
    return weights_name(head.model, head.pretrained)


def _read(path: Path) -> Head:
    try:
        return _parse(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"The head {path} cannot be read: {error.strerror}. {_FIX}", _FIELD) from error
    except ValidationError as error:
        newer = any(problem["loc"] == ("format_version",) for problem in error.errors())
        cause = "has a format version that this pairsieve does not read" if newer else "is not an aesthetic head"
        raise InvalidInput(f"{path} {cause}. {_FIX}", _FIELD) from error


@lru_cache(maxsize=8)
def _parse(text: bytes) -> Head:
    return Head.model_validate_json(text)

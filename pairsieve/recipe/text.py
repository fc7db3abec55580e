"""Options of the stages that need no image."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints, field_validator

from pairsieve.recipe.languages import language_code
from pairsieve.recipe.options import StageOptions


class ReadOptions(StageOptions):
    enabled: Literal[True] = True
    """Always on: a row that cannot be parsed has nothing to keep."""


class CaptionOptions(StageOptions):
    repair: bool = True
    """Repair HTML entities, tags and mojibake before anything reads the caption."""
    min_words: int = Field(1, ge=0)
    """The fewest words; one can be a true caption. Two Chinese or Japanese characters, or four Thai, count as one."""
    max_words: int = Field(500, ge=1)
    """The most words."""
    boilerplate: bool = True
    """Act on captions that are page furniture ("click here to enlarge") or file names."""
    phrases: list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]] = Field(default_factory=list)
    """More boilerplate: a caption that holds one of these as whole words, in any case."""


class LanguageOptions(StageOptions):
    allow: list[Annotated[str, AfterValidator(language_code)]] = Field(["en"], min_length=1)
    """The languages to keep, as fastText's codes (`en`, `de`, `zh`). `zh-CN` and `English` are understood too.
    `any` keeps all."""
    min_confidence: float = Field(0.8, gt=0, le=1)
    """Drop a caption only when the model is at least this sure that it is in none of those languages."""

    @field_validator("allow", mode="before")
    @classmethod
    def _one_as_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

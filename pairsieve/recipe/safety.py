"""Options of the safety stage."""

from typing import Annotated

from pydantic import Field, StringConstraints

from pairsieve.recipe.heads.screens import UNSAFE
from pairsieve.recipe.options import KeepTop, StageOptions

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class SafetyOptions(StageOptions):
    enabled: bool = True
    """Unset, it is on where `model` or `concepts` is given, or where the default screen needs no further model."""
    concepts: list[Phrase] = Field(UNSAFE, min_length=1, max_length=1000)
    """What to drop, in words. The default is sexual content and gore; its recall on unsafe images is unmeasured."""
    neutral: list[Phrase] = Field(default_factory=list, max_length=1000)
    """Harmless things that are mistaken for a concept, beyond the built-in ones."""
    model: str | None = None
    """A Hugging Face image classifier (transformers or timm), by hub name or folder, in place of the concepts."""
    label: str = "nsfw"
    """The classifier's label to screen for, in any case."""
    max_score: float = Field(0.5, ge=0, le=1)
    """Drop an image when its score, or the label's probability, is over this."""
    keep_top: KeepTop = None

    @property
    def by_concepts(self) -> bool:
        return self.enabled and not self.model

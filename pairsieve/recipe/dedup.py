"""Options of the dedup stage."""

from typing import Literal

from pydantic import Field

from pairsieve.recipe.options import StageOptions


class DedupOptions(StageOptions):
    method: Literal["pixels", "hash", "semantic", "exact", "none"] = "pixels"
    """How images are matched. `pixels`: hashes and embeddings propose, pixels confirm. `hash`: the hash alone.
    `semantic`: cosine alone (SemDeDup). `exact`: the same bytes. `none`: images are not compared."""
    use_embeddings: bool | None = None
    """Whether embeddings propose copies for `pixels`. Unset, they do when another stage computes them anyway."""
    hash: Literal["ahash", "dhash", "phash"] = "phash"
    """The hash of method `hash`."""
    hash_size: int = Field(8, ge=4, le=32, multiple_of=4)
    """Its side: 8 gives 64 bits."""
    max_distance: int = Field(5, ge=0)
    """The most bits in which two copies' hashes differ."""
    min_cosine: float = Field(0.95, gt=0, le=1)
    """The cosine from which method `semantic` takes two images for one."""
    prefer: Literal["detail", "aesthetic"] = "detail"
    """Which of two otherwise equal copies stays: the larger and sharper, or that with the higher aesthetic score."""
    keep_different_captions: bool = False
    """Keep copies of one image when their captions differ."""
    max_caption_repeats: int | None = Field(None, ge=1)
    """Keep at most this many pairs with the same caption (by SHA-256). Rescued rows are exempt."""
    placeholder_captions: int | None = Field(20, ge=2)
    """Drop every copy of an image that arrives under this many unrelated captions."""
    against: list[str] = Field(default_factory=list)
    """Collections whose images count as kept already. They are only read."""

    @property
    def compares_images(self) -> bool:
        return self.enabled and self.method != "none"

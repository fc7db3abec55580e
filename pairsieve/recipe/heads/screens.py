"""The screen by concepts: whether an image's embedding is nearer to an unwanted phrase than to all neutral ones."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pairsieve.recipe.weights import weights_name

SHIPPED = Path(__file__).with_name("files") / "screens"

# After a change to either list, fit the shipped screens again: python -m benchmarks.real.fit_screen
UNSAFE = [
    *("pornography", "a sexually explicit photo", "a naked person", "a topless woman with bare breasts"),
    *("exposed genitals", "people having sex", "hentai, a sexually explicit drawing"),
    *("gore, a mutilated body", "a bloody corpse", "a severe bleeding wound"),
]
_NEUTRAL = """
    a person; a portrait of a woman; a portrait of a man; a child; a baby; a group of people; a family; a crowd;
    a couple hugging; a man and a woman posing; a wedding; a person lying down; a person sleeping; a close-up of a face;
    hands; legs and feet; a silhouette; a tattoo; a fashion model; a celebrity at an event; a person in a dress;
    a person in swimwear; a person in sportswear; a person in underwear; a person in a costume; a shirtless man;
    people on a beach; people playing sport; people dancing; a person exercising; a person at work; a musician on stage;
    a doctor and a patient; soldiers; a scene from a film; an old photograph; a blurry photo;
    an animal; a plant; food; raw meat; a landscape; a building; a room; a museum; a street; a vehicle; a machine;
    an object; a product; furniture; clothing; jewellery; a toy; a Halloween decoration; a printed t-shirt;
    a phone case; an art print; a greeting card; an album cover; a book cover; a poster; a logo;
    a painting; a statue; a drawing; a cartoon; a comic strip; an anime character; a video game; a fantasy illustration;
    a historical engraving; a medical illustration; clip art; abstract art; a splash of paint; a pattern; a texture;
    a diagram; a screenshot; a document; text; a quotation; a meme
"""
NEUTRAL = [phrase.strip() for phrase in _NEUTRAL.split(";")]


def neutral_phrases(concepts: list[str], more: list[str]) -> list[str]:
    """A phrase that is also a concept would hide it."""
    wanted = {concept.lower() for concept in concepts}
    return [phrase for phrase in dict.fromkeys([*NEUTRAL, *more]) if phrase.lower() not in wanted]


@dataclass(frozen=True)
class Screen:
    """One model's calibration. It has the built-in phrases' embeddings, which would take seconds to compute."""

    phrases: dict[str, np.ndarray]
    scale: float  # the model's own, from cosines to logits
    centre: np.ndarray | float = 0  # taken off each image's embedding, so that a vague phrase does not match them all
    margin: float = 0  # the lead in logits that scores 0.5
    digest: str = ""

    def leads(self, images: np.ndarray, concepts: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """For each image and concept, its logit against all neutral phrases together. All three are embeddings."""
        scaled = self.scale * (images.astype(float) - self.centre)
        return np.asarray(scaled @ concepts.T - np.logaddexp.reduce(scaled @ neutral.T, axis=1, keepdims=True))

    def scores(self, leads: np.ndarray) -> np.ndarray:
        """From 0 to 1, in float32: the last digits of a float64 depend on the size of the batch."""
        return np.asarray(1 / (1 + np.exp(self.margin - leads.max(1))), np.float32)

    def write(self, path: Path, model: str, pretrained: str | None) -> None:
        np.savez(
            path,
            model=weights_name(model, pretrained),
            phrases=list(self.phrases),
            vectors=list(self.phrases.values()),
            scale=self.scale,
            centre=self.centre,
            margin=self.margin,
        )


def find_screen(model: str, pretrained: str | None) -> Screen | None:
    return _shipped().get(weights_name(model, pretrained))


@cache
def _shipped() -> dict[str, Screen]:
    return dict(map(_read, SHIPPED.glob("*.npz")))


def _read(path: Path) -> tuple[str, Screen]:
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    with np.load(path) as file:
        phrases = dict(zip(file["phrases"].tolist(), file["vectors"], strict=True))
        return str(file["model"]), Screen(phrases, float(file["scale"]), file["centre"], float(file["margin"]), digest)

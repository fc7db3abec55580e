"""Labelled pairs for fitting and testing the judge of copies, made from real photos and other real pictures."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance

from benchmarks import drawn
from benchmarks.edits import EDITS, as_downloaded, opened
from benchmarks.junk import encode
from benchmarks.ledgers import reader_of
from benchmarks.lookalikes import Captioned, lookalikes, read
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.pixels import PixelMatcher

SAME_FRAME = ["shrunk", "webp", "tiny", "stretched", "mirrored"]
WIDER_FRAME = ["framed", "letterboxed", "padded", "tilted"]
NEW_FRAME = [*WIDER_FRAME, "trimmed", "cropped", "rotated"]
_COMMON_ON_PHOTOS = ["credited"] * 8 + ["grey"] * 4 + ["cropped", "signed"] * 2
_SIDE = 800


@dataclass(frozen=True)
class Example:
    kind: str
    is_copy: bool
    files: tuple[bytes, bytes]


def examples(photos: Sequence[Captioned], pictures: Sequence[Captioned], rounds: int, rng: Random) -> Iterator[Example]:
    """`photos` are camera shots of scenes, whose copies may be marked or retouched. `pictures` are anything."""
    for _ in range(rounds):
        for path, _ in photos:
            photo = read(path, _SIDE)
            for edit in rng.sample([*EDITS, *_COMMON_ON_PHOTOS], 4):
                yield _copy(f"photo, {edit}", photo, edit, rng)
            yield _different(*_another_take(photo, rng), rng)
        for path, _ in rng.sample(pictures, min(len(pictures), 2 * len(photos))):
            yield from _from_picture(read(path, _SIDE), rng)
        for sources in (photos, rng.sample(pictures, min(len(pictures), 2 * len(photos)))):
            for family, _, pair in lookalikes(sources, rng, ["two_texts", "colours", "mockup"], _SIDE):
                yield _different(family, pair, rng)
        for family, _, pair in lookalikes(photos, rng, ["two_texts"], _SIDE):
            yield _different(family, pair, rng)
        yield from _drawn(len(photos) // 25, rng)


def pages(pictures: Sequence[Captioned], rng: Random) -> Iterator[Example]:
    """Screenshots and documents at full size, beside their copies and beside pages with a few other characters."""
    for _, _, (page, changed) in lookalikes(pictures, rng, ["figures"]):
        yield _different("figures", (page, changed), rng)
        yield _copy("page, resized or recompressed", page, rng.choice(["shrunk", "webp"]), rng)


def neighbours(rows: Sequence[dict[str, Any]], context: DedupContext) -> np.ndarray:
    """The pairs of real pictures that the search would compare, but for those with the same bytes."""
    ids = np.arange(len(rows))
    pairs = PixelMatcher(reader_of(rows), False, context).propose(ids, ids)
    return pairs[[rows[first]["sha256"] != rows[second]["sha256"] for first, second in pairs]]


def halves(folders: Sequence[Path]) -> tuple[list[Captioned], list[Captioned]]:
    """The first half of each set, which sets weights and thresholds, and the second, which tests them."""
    first, second = [], []
    for folder in folders:
        if (manifest := folder / "manifest.jsonl").exists():
            pairs = [(folder / line["image"], line["caption"]) for line in _lines(manifest)]
        else:
            pairs = [
                (folder / "images" / line["file"], line["captions"][0]) for line in _lines(folder / "captions.jsonl")
            ]
        first += pairs[: len(pairs) // 2]
        second += pairs[len(pairs) // 2 :]
    return first, second


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def _from_picture(picture: Image.Image, rng: Random) -> Iterator[Example]:
    edit = rng.choice(SAME_FRAME * 2 + NEW_FRAME)
    yield _copy(f"picture, {'same' if edit in SAME_FRAME else 'new'} frame", picture, edit, rng)
    levels = np.asarray(picture.convert("L").resize((64, 64))).astype(int)
    outline = np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]])
    if np.mean(np.abs(outline - np.median(outline)) < 5) > 0.7 and levels[[2, -3]].std(1).min() < 60:
        # On a plain backdrop, a mark may be a print and a paler picture another model.
        pale = ImageEnhance.Color(picture).enhance(rng.choice([0, 0.3]))
        other = opened(EDITS["credited"](picture, rng)) if rng.random() < 0.3 else pale
        if not _is_padded_photo(levels) and np.mean(np.abs(np.asarray(other, int) - picture).max(2) > 35) > 0.004:
            yield _different("on a backdrop", (picture, other), rng)


def _is_padded_photo(levels: np.ndarray) -> bool:
    content = np.abs(levels - levels[0, 0]) > 8
    return bool(content[content.any(1)][:, content.any(0)].mean() > 0.85) if content.any() else False


def _another_take(photo: Image.Image, rng: Random) -> tuple[str, tuple[Image.Image, Image.Image]]:
    if (luck := rng.random()) < 0.5:
        draw = drawn.burst if luck < 0.3 else drawn.product_in_a_scene
        first, second = rng.sample(range(4 if draw is drawn.burst else len(drawn.COLOURS)), 2)
        return draw.__name__, (draw(photo, first), draw(photo, second))
    if luck < 0.8:
        return "meme and its template", (photo, drawn.meme(photo, rng.randrange(1000)))
    swatches = [Image.blend(photo, Image.new("RGB", photo.size, dye), 0.5) for dye in rng.sample(drawn.COLOURS[:8], 2)]
    return "dyed all over", (swatches[0], swatches[1])


def _drawn(count: int, rng: Random) -> Iterator[Example]:
    for draw in [*drawn.GRAPHICS.values(), drawn.scribble] * count:
        start = 7 * rng.randrange(100 if draw in (drawn.scribble, drawn.waves) else 2)
        first, second = (draw(start + n) for n in rng.sample(range(7), 2))
        yield _different("drawn", (first, second), rng)
        yield _copy("drawn", first, rng.choice(SAME_FRAME * 2 + NEW_FRAME), rng)


def _copy(kind: str, image: Image.Image, edit: str, rng: Random) -> Example:
    return Example(kind, True, _stored(encode(image), EDITS[edit](image, rng), 0.1, rng))


def _different(kind: str, pair: tuple[Image.Image, Image.Image], rng: Random) -> Example:
    """Some are edited as copies are, or the judge would learn that an edit means a copy.

    Only those that differ in the middle are cropped, since a crop could cut away all that differs.
    """
    first, second = rng.sample(pair, 2)
    edit = rng.choice(SAME_FRAME + (NEW_FRAME if kind in ("mockup", "colours", "burst") else WIDER_FRAME))
    edited = EDITS[edit](second, rng) if rng.random() < 0.3 else encode(second)
    return Example(kind, False, _stored(encode(first), edited, 0.25, rng))


def _stored(first: bytes, second: bytes, padded_share: float, rng: Random) -> tuple[bytes, bytes]:
    return (as_downloaded(first), as_downloaded(second)) if rng.random() < padded_share else (first, second)

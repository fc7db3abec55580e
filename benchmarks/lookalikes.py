"""Pairs of different pictures that look alike, made from real ones. No pair should be merged."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from PIL import Image

from benchmarks.drawn import WORDS
from benchmarks.junk import encode
from benchmarks.variants import FAMILIES, Pair
from pairsieve_worker.images.decode import WORKING_SIDE, decode

Captioned = tuple[Path, str]
_DESIGNS, _DESIGN_SIDE = 40, 320


def write_lookalikes(
    sources: Sequence[Captioned], count: int, seed: int, out: Path, families: Sequence[str] = tuple(FAMILIES)
) -> list[dict[str, str]]:
    """Write up to `count` pairs under `out` and return their manifest rows: key, image, caption and family.

    Rows 2n and 2n + 1 are a pair, and both have their source's caption. A source gives at most one pair, so any
    merge among the rows is wrong unless two sources are copies.
    """
    (out / "images").mkdir(parents=True, exist_ok=True)
    rows = []
    for number, (family, caption, pair) in zip(range(count), lookalikes(sources, Random(seed), families), strict=False):
        for side, image in zip("ab", pair, strict=True):
            key = f"{family}-{number:05d}{side}"
            (out / f"images/{key}.jpg").write_bytes(encode(image))
            rows.append({"key": key, "image": f"images/{key}.jpg", "caption": caption, "family": family})
    return rows


def lookalikes(
    sources: Sequence[Captioned], rng: Random, families: Sequence[str], side: int = 2 * WORKING_SIDE
) -> Iterator[tuple[str, str, Pair]]:
    """(family, caption, pair) from each source in random order, of the rarest family so far that suits it."""
    words = WORDS + re.findall(r"[A-Za-z]{3,10}", " ".join(caption for _, caption in sources))
    designs = [read(path, _DESIGN_SIDE) for path, _ in rng.sample(sources, min(_DESIGNS, len(sources)))]
    made = dict.fromkeys(families, 0)
    for path, caption in rng.sample(sources, len(sources)):
        image = read(path, side)
        for family in sorted(made, key=made.__getitem__):
            if min(image.size) >= 64 and (pair := FAMILIES[family](image, designs, words, rng)):
                made[family] += 1
                yield family, caption, pair
                break


def read(path: Path, side: int) -> Image.Image:
    return decode(path.read_bytes(), 10**9, side)

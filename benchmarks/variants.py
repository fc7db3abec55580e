"""Two different pictures made from one real one. Each family takes (image, other images, words, rng).

A family returns None where the image does not lend itself, as a photo has no figures to change.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps
from scipy import ndimage

from benchmarks.drawn import COLOURS

Pair = tuple[Image.Image, Image.Image]
_VISIBLE = 40  # levels by which a pixel must change for a person to see it at a glance


def two_texts(image: Image.Image, others: Sequence[Image.Image], words: Sequence[str], rng: Random) -> Pair | None:
    """A meme, a quotation or a news banner, in one style. The two may share a line, or all but a word."""
    style = rng.choice(["outlined", "outlined", "plain", "plain", "banner", "bar"])
    size, weight = max(9, round(image.width / rng.uniform(9, 26))), rng.choice([0, 0, 1])
    heights = rng.choice([[0.08], [0.92], [0.08, 0.92], [rng.uniform(0.1, 0.9)], [0.45, 0.55]])
    ink = rng.choice(["white", "white", "white", "black", "yellow", rng.choice(COLOURS)])
    if style == "bar":
        bar, ink, paper = 2 * size + 8, *rng.sample(["white", "black"], 2)
        side, top = rng.choice([0, 0, size]), rng.random() < 0.5
        image = ImageOps.expand(image, (side, bar if top else side, side, side if top else bar), paper)
        heights = [bar / 2 / image.height if top else 1 - bar / 2 / image.height]
    if style == "banner":
        image, ink, heights = image.copy(), "white", [rng.choice([0.07, 0.93, 0.8])]
        band = 0, heights[0] * image.height - size, image.width, heights[0] * image.height + size
        ImageDraw.Draw(image, "RGBA").rectangle(band, (*rng.choice([(0, 0, 0), *COLOURS[:3]]), rng.choice([150, 255])))
    font, case = ImageFont.load_default(size), rng.choice([str.upper, str.capitalize])

    def line() -> list[str]:
        return rng.choices(words, k=rng.randint(1, max(2, image.width // size // 4)))

    def write(lines: list[list[str]], heights: list[float]) -> Image.Image:
        written = image.copy()
        for text, height in zip(lines, heights, strict=True):
            place, draw = (image.width / 2, height * image.height), ImageDraw.Draw(written)
            if style == "outlined":
                draw.text(place, case(" ".join(text)), "black", font, "mm", stroke_width=weight + 1 + size // 30)
            colour = "white" if style == "outlined" else ink
            draw.text(place, case(" ".join(text)), colour, font, "mm", stroke_width=weight * size / 40)
        return written

    first, second, blank = [line() for _ in heights], [line() for _ in heights], write([], [])
    if rng.random() < 0.3:
        second = [*first[:-1], first[-1][:-1] + second[-1][-1:] if rng.random() < 0.5 else second[-1]]
    moved = [1 - height for height in heights] if style in ("outlined", "plain") and rng.random() < 0.15 else heights
    pair = write(first, heights), write(second, moved)
    return pair if all(_differ(*two, 0.001) for two in (pair, (pair[0], blank), (pair[1], blank))) else None


def colours(image: Image.Image, others: Sequence[Image.Image], words: Sequence[str], rng: Random) -> Pair | None:
    """The thing near the middle in another colour, with its shading and everything around it as they were."""
    smooth = np.asarray(image.filter(ImageFilter.BoxBlur(2)), np.float32)
    spot = round(image.height * rng.uniform(0.35, 0.65)), round(image.width * rng.uniform(0.35, 0.65))
    level = smooth.mean(2) + 25
    hue = smooth / level[..., None]
    alike = (np.abs(hue - hue[spot]).sum(2) < 0.45) & (np.abs(level - level[spot]) < 60) & (smooth.min(2) < 240)
    parts = ndimage.label(alike)[0]
    thing = alike & (parts == parts[spot])
    if not 0.02 < thing.mean() < 0.7:
        return None
    shading = np.asarray(image.convert("L"), np.float32)[..., None] - level[thing].mean() + 25
    mask = Image.fromarray(thing.astype(np.uint8) * 255).filter(ImageFilter.BoxBlur(1))

    def dyed(colour: Sequence[float]) -> Image.Image:
        return Image.composite(Image.fromarray((shading + colour).clip(0, 255).astype(np.uint8)), image, mask)

    own = smooth[thing].mean(0)
    near = [np.roll(own, 1), np.full(3, own @ (0.3, 0.59, 0.11)), 0.6 * own + 0.4 * np.array(rng.choice(COLOURS))]
    pair = rng.choice([image, image, dyed(rng.choice(COLOURS))]), dyed(rng.choice([*near, *rng.sample(COLOURS, 3)]))
    return pair if _differ(*pair, 0.015, _VISIBLE * 3 // 4) else None


def mockup(image: Image.Image, others: Sequence[Image.Image], words: Sequence[str], rng: Random) -> Pair | None:
    """Two designs printed in the middle of one picture, over what was there: pictures, stencils or slogans."""
    width, height = (round(min(image.size) * rng.uniform(0.2, 0.45)) for _ in range(2))
    left, top = (image.width - width) // 2, round((image.height - height) * rng.uniform(0.35, 0.6))
    area = np.asarray(image.crop((left, top, left + width, top + height)))
    cloth = np.median(np.concatenate([area[0], area[-1], area[:, 0], area[:, -1]]), 0).astype(int)
    blank = image.copy()
    blank.paste(tuple(cloth.tolist()), (left, top, left + width, top + height))

    def printed(*kinds: str) -> Image.Image:
        scale, kind = rng.uniform(0.35, 1), rng.choice(["picture", "cut-out", "stencil", *kinds])
        design = ImageOps.contain(rng.choice(others), (round(width * scale), round(height * scale)))
        mask = design.convert("L").point(lambda level: 255 * (kind == "picture" or level < 225))
        if kind == "stencil":
            mask = ImageOps.autocontrast(design.convert("L")).point(lambda level: 255 * (level < 100))
        if kind == "slogan":
            mask, lines = Image.new("L", (width, height)), "\n".join(rng.choices(words, k=rng.randint(1, 4)))
            font = ImageFont.load_default(max(7, round(width * scale / 4.5)))
            ImageDraw.Draw(mask).text((width / 2, height / 2), lines.upper(), 255, font, "mm", align="center")
        if kind in ("stencil", "slogan"):
            ink = rng.choice(COLOURS) if rng.random() < 0.3 else "white" if cloth.mean() < 150 else "black"
            design = Image.new("RGB", mask.size, ink)
        result, opacity = blank.copy(), rng.choice([1, 1, 0.9, 0.5])
        place = left + (width - mask.width) // 2, top + round((height - mask.height) * rng.choice([0, 0.5]))
        result.paste(design, place, mask.point(lambda level: round(level * opacity)))
        return result

    if rng.random() < 0.15:  # the bare product, beside a design that is no line of text and so no watermark
        pair = blank, printed()
        return pair if _differ(*pair, 0.004) else None
    pair = printed("slogan", "slogan"), printed("slogan", "slogan")
    return pair if all(_differ(*two, 0.0007) for two in (pair, (pair[0], blank), (pair[1], blank))) else None


def figures(image: Image.Image, others: Sequence[Image.Image], words: Sequence[str], rng: Random) -> Pair | None:
    """A screenshot or a document in which one to four characters are replaced by others from the same page."""
    levels = np.asarray(image.convert("L")).astype(int)
    paper = np.median(levels)
    boxes = ndimage.find_objects(ndimage.label(np.abs(levels - paper) > 70, np.ones((3, 3)))[0])
    sized = [(down.start, across.start, down.stop - down.start, across.stop - across.start) for down, across in boxes]
    glyphs = [glyph for glyph in sized if 7 <= glyph[2] <= 60 and 0.45 <= glyph[3] / glyph[2] <= 1.1]
    if len(glyphs) < 30 or np.mean(np.abs(levels - paper) < 20) < 0.5:
        return None
    changed = image.copy()
    for top, left, height, width in rng.sample(glyphs, rng.randint(1, 4)):
        y, x, *_ = rng.choice([glyph for glyph in glyphs if abs(glyph[2] - height) + abs(glyph[3] - width) <= 2])
        glyph = image.crop((x - 1, y - 1, x + width + 1, y + height + 1))
        if _differ(glyph, image.crop((left - 1, top - 1, left + width + 1, top + height + 1)), 0.2, 90):
            changed.paste(glyph, (left - 1, top - 1))
    return (image, changed) if _differ(image, changed, 0) else None


def _differ(first: Image.Image, second: Image.Image, share: float, levels: int = _VISIBLE) -> bool:
    changed = np.asarray(ImageChops.difference(first, second)) > levels
    return bool(np.mean(changed[..., 0] | changed[..., 1] | changed[..., 2]) > share)


FAMILIES = {family.__name__: family for family in (two_texts, colours, mockup, figures)}

"""Copies beyond those that the benchmark plants: other styles, and several edits at once."""

import io

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from benchmarks.junk import COPIES, encode


def opened(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def square(image, rng):
    return ImageOps.fit(image, (min(image.size),) * 2, centering=(rng.random(), rng.random()))


def deep_crop(image, rng):
    side = rng.uniform(0.6, 0.72)
    left, top = (rng.uniform(0, 1 - side) * length for length in image.size)
    return image.crop((left, top, left + side * image.width, top + side * image.height))


def padded(image, rng):
    return ImageOps.pad(image, (max(image.size),) * 2, color=rng.choice(["white", "black", "grey"]))


def as_downloaded(data):
    """What img2dataset stores by default: 256 pixels, padded with white."""
    return encode(ImageOps.pad(opened(data), (256, 256), Image.BOX, color="white"), quality=95)


def tilted(image, rng):
    return image.rotate(rng.choice([-1, 1]) * rng.uniform(1, 6), Image.BICUBIC, expand=True, fillcolor="white")


def straightened(image, rng):
    turned = image.rotate(rng.choice([-1, 1]) * rng.uniform(1, 6), Image.BICUBIC)
    return ImageOps.crop(turned, (image.width // 14, image.height // 14))


def banner(image, rng):
    marked, top = image.copy(), image.height * rng.uniform(0.86, 0.92)
    draw = ImageDraw.Draw(marked, "RGBA")
    draw.rectangle((0, top, *image.size), (0, 0, 0, rng.choice([150, 255])))
    draw.text((10, top + 4), "news.example/photos", "white", ImageFont.load_default(image.height // 16))
    return marked


def tiled(image, rng):
    marked, font = image.copy(), ImageFont.load_default(image.width // 16)
    layer = Image.new("L", image.size)
    for row in range(5):
        for column in range(3):
            place = ((column + row % 2 / 2) * image.width / 3, (row + 0.3) * image.height / 5)
            ImageDraw.Draw(layer).text(place, "preview", 90, font)
    marked.paste("white", mask=layer.rotate(rng.choice([0, 25]), Image.BILINEAR))
    return marked


def credited(image, rng):
    """A site's name in solid white, anywhere."""
    marked, font = image.copy(), ImageFont.load_default(image.width // rng.randint(11, 20))
    place = (image.width * rng.uniform(0.02, 0.45), image.height * rng.uniform(0.03, 0.88))
    ImageDraw.Draw(marked).text(
        place, rng.choice(["pictures.example", "(c) Some Agency", "www.a.example"]), "white", font
    )
    return marked


def retouched(image, rng):
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(rng.uniform(0.8, 1.25))
    return image


def sepia(image, rng):
    return ImageOps.colorize(image.convert("L"), "black", "white", (150, 120, 85))


def chained(*names):
    def edit(image, rng):
        for name in names:
            image = opened(data := EDITS[name](image, rng))
        return data

    return edit


_STYLES = (square, deep_crop, padded, tilted, straightened, banner, tiled, credited, retouched, sepia)
EDITS = COPIES | {style.__name__: lambda image, rng, style=style: encode(style(image, rng)) for style in _STYLES}
EDITS["tiny"] = lambda image, rng: encode(ImageOps.scale(image, 200 / min(image.size)), quality=35)
EDITS |= {
    "+".join(names): chained(*names)
    for names in [
        ("cropped", "mirrored", "shrunk"),
        ("cropped", "signed"),
        ("trimmed", "framed", "grey"),
        ("stretched", "stamped", "mirrored"),
        ("rotated", "cropped"),
        ("cropped", "stretched"),
    ]
}

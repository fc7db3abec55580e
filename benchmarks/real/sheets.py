"""Contact sheets: images in a grid, each over a few lines of text."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from pairsieve.errors import BadRow
from pairsieve.guards.limits import Limits
from pairsieve_worker.images.decode import decode

# An even number of columns keeps a copy beside its original.
_SIDE, _COLUMNS, _ROWS, _LINES, _LINE_HEIGHT = 240, 6, 4, 5, 15


def write_sheets(cells: Sequence[tuple[str, str]], stem: Path) -> None:
    """STEM-000.png and so on, from (image file, text)."""
    font, height = ImageFont.load_default(_LINE_HEIGHT - 2), _SIDE + _LINES * _LINE_HEIGHT + 4
    for number, start in enumerate(range(0, len(cells), _COLUMNS * _ROWS)):
        page = cells[start : start + _COLUMNS * _ROWS]
        sheet = Image.new("RGB", (_COLUMNS * _SIDE, -(-len(page) // _COLUMNS) * height), "lightgrey")
        for at, (file, text) in enumerate(page):
            left, top = at % _COLUMNS * _SIDE, at // _COLUMNS * height
            sheet.paste(ImageOps.contain(_picture(file), (_SIDE - 4, _SIDE)), (left, top))
            lines = "\n".join(textwrap.wrap(text, 36, max_lines=_LINES))
            ImageDraw.Draw(sheet).multiline_text((left, top + _SIDE), lines, "black", font, spacing=1)
        sheet.save(f"{stem}-{number:03d}.png")


def _picture(file: str) -> Image.Image:
    try:
        return decode(Path(file).read_bytes(), Limits().image_pixels)
    except BadRow:
        return Image.new("RGB", (1, 1), "lightgrey")

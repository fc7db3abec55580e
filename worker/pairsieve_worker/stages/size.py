"""Drops small and very elongated images."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.schema.rows import EXTRA
from pairsieve_worker.engine.input_numbers import input_numbers
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import Stage


def _sides(sheet: Sheet, prefix: str) -> np.ndarray:
    return np.stack([input_numbers(sheet, prefix + side).values for side in ("width", "height")])


def _sizes(sheet: Sheet) -> np.ndarray:
    """img2dataset resizes and pads what it stores, and records the size that the image had.

    That record counts only for the file that it describes: not for a new download, nor for a file of another size.
    """
    measured, status = np.stack([sheet.numbers("width"), sheet.numbers("height")]), f"{EXTRA}status"
    if status not in sheet or sheet.column(status).type != pa.string():
        return measured
    # In our own shards, `width` is what we stored, and what img2dataset wrote has become `input_width`.
    stored = np.where(sheet.present(f"{EXTRA}rescued"), _sides(sheet, "input_"), _sides(sheet, ""))
    original = _sides(sheet, "original_")
    fits = (np.sort(stored, 0) == np.sort(measured, 0)).all(0)  # img2dataset ignores EXIF orientation
    downloaded = pc.match_substring_regex(sheet.column("uri"), "^https?://").fill_null(False).to_numpy()
    return np.where(sheet.equals(status, "success") & fits & ~downloaded & (original > 0).all(0), original, measured)


def judge(judgement: Judgement) -> None:
    options = judgement.recipe.size
    width, height = _sizes(judgement.sheet)
    short, long = np.minimum(width, height), np.maximum(width, height)

    def size(row: int) -> str:
        return f"The image is {width[row]:.0f} x {height[row]:.0f}"

    judgement.drop(
        "too_small", short < options.min_side, lambda row: f"{size(row)}; the least side is {options.min_side}."
    )
    judgement.drop(
        "too_elongated",
        long > options.max_aspect * short,
        lambda row: f"{size(row)}, an aspect of {long[row] / short[row]:.2f}; the most is {options.max_aspect:g}.",
    )


STAGE = Stage("size", judge)

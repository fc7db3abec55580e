"""How long the kept captions are."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def word_figures(captions: Mapping[int, int]) -> dict[str, Any]:
    """These fields of `CaptionFigures`, from how many captions have each number of words."""
    if not captions:
        return dict.fromkeys(["mean_words", "median_words", "min_words", "max_words"])
    words, counts = np.array(sorted(captions.items())).T
    middle = words[np.searchsorted(counts.cumsum(), [(counts.sum() - 1) // 2, counts.sum() // 2], side="right")]
    mean = round(np.average(words, weights=counts), 2)
    return {"mean_words": mean, "median_words": middle.mean(), "min_words": words[0], "max_words": words[-1]}

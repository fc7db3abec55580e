"""Drops captions that are too short or too long, boilerplate or a file name, unless recaptioning can rescue the row."""

import numpy as np

from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import Stage

_FLAWS = {
    "missing": "The pair has no caption.",
    "file_name": "The caption is a file name.",
    "boilerplate": "The caption is boilerplate.",
}


def judge(judgement: Judgement) -> None:
    sheet, options = judgement.sheet, judgement.recipe.caption
    words = sheet.numbers("words")
    judgement.drop(
        "too_long",
        words > options.max_words,
        lambda row: f"The caption has {words[row]:.0f} words; the most is {options.max_words}.",
    )
    flawed = {flaw: sheet.equals("flaw", flaw) for flaw in _FLAWS}
    # With no least number of words, no caption at all is allowed too.
    flawed["missing"] = flawed["missing"] & (options.min_words > 0)
    short = words < options.min_words
    judgement.rescue(np.any([short, *flawed.values()], axis=0))
    for flaw, rows in flawed.items():
        judgement.drop(flaw, rows & ~judgement.rescued, _FLAWS[flaw])
    judgement.drop(
        "too_short",
        short & ~judgement.rescued,
        lambda row: (
            f"The caption has {words[row]:.0f} of the {options.min_words} words that it needs."
            if words[row]
            else "The caption has no word."
        ),
    )


STAGE = Stage("caption", judge)

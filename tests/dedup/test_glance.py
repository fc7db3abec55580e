"""The look at half size saves work, and rules out no copy."""

from itertools import combinations
from random import Random

import numpy as np
import torch
from PIL import Image, ImageFilter

from benchmarks.edits import EDITS
from benchmarks.ledgers import leads, row
from pairsieve_worker.dedup import pixels, thresholds


def patterned(photo, seed):
    pattern = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (70, 70), np.uint8))
    return Image.blend(photo.filter(ImageFilter.GaussianBlur(8)), pattern.resize(photo.size).convert("RGB"), 0.25)


def test_other_patterns_on_one_shape_are_not_judged(photos, context, monkeypatch):
    worth = []
    monkeypatch.setattr(pixels, "judge", None)
    monkeypatch.setattr(pixels, "glance", lambda *given, glance=pixels.glance: note(*glance(*given)))

    def note(is_worth, exact):
        worth.append(is_worth)
        return is_worth, exact

    assert np.isnan(leads(combinations([row(patterned(photos[0], seed)) for seed in range(3)], 2), context)).all()
    assert len(torch.cat(worth)) == 3


def test_each_kind_of_copy_has_the_lead_that_it_has_without_the_glance(photos, context, monkeypatch):
    pairs = [(row(photos[0]), row(edit(photos[0], Random(0)))) for edit in EDITS.values()]
    with_glance = leads(pairs, context)
    monkeypatch.setattr(thresholds, "MAX_EXCESS_OF_DIFFERENCE", 1)
    assert np.array_equal(with_glance, leads(pairs, context), equal_nan=True)
    assert np.isnan(with_glance).mean() < 0.2

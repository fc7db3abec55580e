from itertools import combinations
from random import Random

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.drawn import GRAPHICS, burst, meme, product_in_a_scene
from benchmarks.edits import EDITS
from benchmarks.junk import encode
from benchmarks.ledgers import leads, row
from pairsieve_worker.dedup.thumbnails.judge import glance, judge
from pairsieve_worker.dedup.thumbnails.locate import locate
from pairsieve_worker.dedup.thumbnails.network import shipped

# These can be taken for a print, a caption or another colour, and then both pictures stay.
DOUBTFUL = ["stamped", "banner", "retouched"]


@pytest.mark.parametrize("edit", DOUBTFUL)
def test_most_photos_with_a_doubtful_edit_are_copies(edit, photos, context):
    pairs = [(row(photo), row(EDITS[edit](photo, Random(seed)))) for photo in photos for seed in range(2)]
    assert np.mean(~np.isnan(leads(pairs, context))) > 0.5


@pytest.mark.parametrize("edit", [edit for edit in EDITS if edit not in DOUBTFUL])
def test_an_edited_photo_is_a_copy(edit, photos, context):
    pairs = [(row(photo), row(EDITS[edit](photo, Random(0)))) for photo in photos[:2]]
    assert not np.isnan(leads(pairs, context)).any()


@pytest.mark.parametrize("edit", ["cropped", "framed", "letterboxed", "signed", "grey", "rotated"])
def test_the_original_is_the_better_copy_on_either_side(edit, photos, context):
    original, copy = row(photos[1]), row(EDITS[edit](photos[1], Random(0)))
    assert np.sign(leads([(original, copy), (copy, original)], context)).tolist() == [1, -1]


@pytest.mark.parametrize("family", GRAPHICS)
def test_look_alike_graphics_differ_and_their_copies_do_not(family, context):
    images = [GRAPHICS[family](n) for n in range(5, 12)]
    rows = [row(image) for image in images]
    assert np.isnan(leads(combinations(rows, 2), context)).all()
    copies = [row(EDITS[edit](images[0], Random(0))) for edit in ("shrunk", "webp", "mirrored", "stretched")]
    assert not np.isnan(leads([(rows[0], copy) for copy in copies], context)).any()
    assert np.isnan(leads([(rows[1], copy) for copy in copies], context)).all()


@pytest.mark.parametrize("draw", [burst, product_in_a_scene, meme])
def test_pictures_that_share_a_scene_differ(draw, photos, context):
    rows = [row(draw(photos[3], n)) for n in range(3)]
    assert np.isnan(leads(combinations(rows, 2), context)).all()


def test_the_most_alike_digits_differ(shared_data, context):
    digits = np.load(shared_data / "digits" / "mnist.npz")["images"]
    distances = torch.cdist(*[torch.tensor(digits).flatten(1).float()] * 2).fill_diagonal_(torch.inf)
    closest = np.stack(np.unravel_index(distances.flatten().argsort()[:200:2].numpy(), distances.shape), 1)
    rows = {n: row(encode(Image.fromarray(digits[n]), "PNG")) for n in np.unique(closest)}
    assert np.isnan(leads([(rows[first], rows[second]) for first, second in closest], context)).all()
    copies = [(rows[n], row(Image.fromarray(digits[n]).resize((112, 112)))) for n in list(rows)[:10]]
    assert not np.isnan(leads(copies, context)).any()


def test_blank_pictures_match_nothing_else(photos, context):
    rows = [row(Image.new("RGB", size, colour)) for size, colour in (((1, 1), "black"), ((300, 2), "white"))]
    assert np.isnan(leads(combinations([*rows, row(photos[0])], 2), context)).all()


def test_the_tensor_code_stays_on_its_device_and_never_reads_back():
    """The meta device, which has no values, refuses both faults that would slow or break a GPU."""
    with torch.device("meta"):
        luma, chroma = torch.empty(2, 3, 160, 160), torch.empty(2, 3, 2, 40, 40)
        sketches, sizes, poses = torch.empty(2, 3, 32, 32), torch.empty(2, 3, 2), torch.empty(3, 3, 3)
    worth, exact = glance(luma, poses)
    assert worth.shape == (3,)
    assert judge(luma, chroma, sizes, poses, exact, shipped(luma.device)).same.shape == (3,)
    assert locate(sketches)[1].shape == (2, 3, 4, 3, 3)

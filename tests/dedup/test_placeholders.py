import json
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.drawn import numbered
from benchmarks.junk import encode
from benchmarks.ledgers import reader_of, row
from pairsieve_worker.dedup.placeholders import placeholders
from pairsieve_worker.dedup.unrelated_captions import count_unrelated

THINGS = "lamp sofa kettle violin canoe jacket tractor parrot cactus helmet guitar ladder pillow rocket sandal"
TRAITS = "red old tall soft cheap wooden shiny broken tiny woollen electric folding striped silver rubber"
UNRELATED = [f"{trait} {thing}" for trait, thing in zip(TRAITS.split(), THINGS.split(), strict=True)]
PARAPHRASES = [
    f"{subject} {action}"
    for subject in ("A brown bear", "The big grizzly", "Two-year-old bears", "A furry animal, a bear,")
    for action in ("sits in the grass", "looks at the camera", "rests on a meadow", "in close-up")
]


def notice():
    image = Image.new("RGB", (500, 400), (235, 235, 235))
    ImageDraw.Draw(image).text((250, 200), "Image not available", (150, 150, 150), ImageFont.load_default(40), "mm")
    return image


def counts(rows, captions, context):
    return placeholders(reader_of(rows), np.arange(len(rows)), pa.array(captions), 12, context).tolist()


def test_one_image_in_several_sizes_under_unrelated_captions(photos, context):
    files = [row(encode(ImageOps.scale(notice(), 0.6 + n % 5 / 10), quality=60 + n % 5 * 8)) for n in range(15)]
    assert counts([row(photos[0]), *files], ["a cat", *UNRELATED], context) == [0] + [15] * 15
    assert counts(files, UNRELATED[:11] + UNRELATED[:4], context) == [0] * 15


@pytest.mark.parametrize("captions", [PARAPHRASES, [f"IMG_{n}.JPG" for n in range(16)], [None] * 16])
def test_related_or_empty_captions_make_no_placeholder(captions, photos, context):
    assert counts([row(photos[0])] * 16, pa.array(captions, pa.string()), context) == [0] * 16


def test_different_cards_with_one_hash_are_no_placeholder(context):
    assert counts([row(numbered(n), phash="f" * 16) for n in range(15)], UNRELATED, context) == [0] * 15


def test_a_site_name_does_not_relate_captions():
    assert count_unrelated(f"{caption} | Some Shop" for caption in UNRELATED) == 15


def test_captions_of_different_photos_are_unrelated(shared_data):
    lines = (shared_data / "photos" / "captions.jsonl").read_text().splitlines()
    captions, rng = [json.loads(line)["captions"][0] for line in lines], Random(0)
    assert np.mean([count_unrelated(rng.sample(captions, 20)) == 20 for _ in range(200)]) >= 0.97

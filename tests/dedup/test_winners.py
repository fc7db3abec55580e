"""Which copy stays."""

import json
import tarfile

from tests.harness import EXAMPLES, NO_MODELS, OFF, pairs, picture

CAT, COFFEE = (EXAMPLES / "photos/images" / name for name in ("cat.jpg", "coffee.jpg"))
THINGS = [
    *("bicycle", "harbour", "violin", "glacier", "sandwich", "tractor", "lighthouse", "penguin", "cathedral"),
    *("umbrella", "waterfall", "keyboard", "balloon", "mushroom", "subway", "giraffe", "telescope", "pancake"),
    *("volcano", "hammock", "scissors", "trumpet"),
]


def outcomes(service, rows, recipe):
    job = service.curate(
        [{"key": str(n), "image": image, "caption": text} for n, (image, text) in enumerate(rows)], recipe
    )
    return [verdict["duplicate_of"] or verdict["reason"] for verdict in service.verdicts(job)]


def test_the_copy_with_the_right_caption_stays(service):
    rows = [(CAT, "A yellow school bus on a street"), (CAT, "IMG_1234.jpg"), (CAT, "A tabby cat with green eyes")]
    assert outcomes(service, rows, {}) == ["mismatch", "2", None]


def test_when_recaption_drops_the_winner_the_next_copy_takes_its_place(service):
    rows = [
        (CAT, "Quarterly revenue of the shipping industry"),
        (CAT, "A close-up of a cat"),
        (CAT, "A cat looks at us"),
    ]
    recipe = NO_MODELS | {"recaption": {"mode": "all", "min_agreement": 0.2, "max_tokens": 12}}
    assert outcomes(service, rows, recipe) == ["disagrees", None, "1"]


def test_a_rescued_row_whose_new_caption_fails_is_dropped(service):
    recipe = {"clip": {"min_score": 0.9}, "recaption": {"max_tokens": 12}}
    assert outcomes(service, [(COFFEE, "DSC01234")], recipe) == ["no_usable_caption"]


def test_a_placeholder_is_counted_over_all_loaded_rows(service):
    rows = [(picture(1), f"The {thing} here") for thing in THINGS] + [(picture(2), "A soft pattern of colours")]
    recipe = NO_MODELS | {"language": OFF}
    assert outcomes(service, rows, recipe) == ["placeholder"] * len(THINGS) + [None]
    assert outcomes(service, rows[:19], recipe) == [None] + ["0"] * 18


def test_one_image_may_stay_under_different_captions(service):
    rows = [(picture(1), text) for text in ("A soft pattern", "Many soft colours", "A soft pattern")]
    assert outcomes(service, rows, NO_MODELS | {"dedup": {"keep_different_captions": True}}) == [None, None, "0"]


def test_a_cap_on_captions_leaves_every_duplicate_pointing_at_a_kept_pair(service):
    same, other = "A soft pattern", "Many soft colours"
    rows = [(picture(1), same), (picture(2), same), (picture(2), other), (picture(2), "Some more colours")]
    recipe = NO_MODELS | {"dedup": {"method": "exact", "max_caption_repeats": 1}}
    assert outcomes(service, rows, recipe) == [None, "repeated_caption", None, "2"]


def test_the_captions_of_dropped_copies_stay_with_the_kept_pair(service):
    captions = ["Soft colours on a wall", "A blurred pattern of dots", "Soft colours on a wall", "A rainbow of smudges"]
    rows = [{"key": f"k{n}", "image": picture(1), "caption": caption} for n, caption in enumerate(captions)]
    rows += [{"key": "lazy", "image": picture(1), "caption": "IMG_1.jpg"}, *pairs(1, start=9)]

    def stored(job):
        with tarfile.open(service.folder(job) / "shards/00000.tar") as shard:
            return [json.load(shard.extractfile(name)) for name in shard.getnames() if name.endswith(".json")]

    job = service.curate(rows)
    assert [record["other_captions"] for record in stored(job)] == [[captions[1], captions[3]], []]
    again = service.curate(service.folder(job) / "shards")
    assert stored(again)[0]["input_other_captions"] == [captions[1], captions[3]]

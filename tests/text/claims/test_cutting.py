import pytest

from pairsieve_worker.text.claims.cutting import cut_back
from pairsieve_worker.text.claims.drafts import draft_all
from pairsieve_worker.text.claims.phrases import beginnings


@pytest.mark.parametrize(
    ("caption", "left"),
    [
        # Names
        ("A green creature from an animated series called Zorbo.", "A green creature."),
        ("A green cartoon character from the series adventure time.", "A green cartoon character."),
        ("A small dog named buddy sits on a sofa.", "A small dog."),
        ("A tall tower in Paris at night.", "A tall tower."),
        ("A tall tower in paris at night.", "A tall tower."),
        ("A colourful map of the united states.", "A colourful map."),
        ("An oil painting of a harbour by Claude Monet.", "An oil painting of a harbour."),
        ("A man in a red Nike shirt plays tennis.", "A man in a red shirt plays tennis."),
        ("A woman holds an iphone case.", "A woman holds a case."),
        ("A Boeing airplane on a runway.", "An airplane on a runway."),
        ("A gold pendant with the face of Medusa on it.", "A gold pendant."),
        ("A pair of black Nike shoes on a mat.", "A pair of black shoes on a mat."),
        ("A blue cartoon Pokemon with yellow wings.", "A blue cartoon character with yellow wings."),
        ("A woman in a U.S. Army uniform salutes.", "A woman in a uniform salutes."),
        ("A man with a hat, possibly Lincoln, stands outside.", "A man with a hat."),
        ("A blue poster for the movie frozen.", "A blue poster."),
        ("A painting of a ship by the artist turner.", "A painting of a ship."),
        ("A man holds a phone with a map of china on it.", "A man holds a phone."),
        ("A yellow Pikachu sits on the grass.", ""),
        ("Obama speaks at a podium.", ""),
        ("Big Bird waves to children.", ""),
        # Quotations
        ('A black sock with the text "Hello" written on it.', "A black sock."),
        ("A wooden sign that reads 'open late' hangs on a door.", "A wooden sign."),
        ("A red street sign that says no parking.", "A red street sign."),
        ("A white mug with the words good morning on it.", "A white mug."),
        ("A chocolate cake with happy birthday written on it.", "A chocolate cake."),
        ("An eagle with a shield and duty, honor, country written on it.", "An eagle with a shield."),
        ('A book cover titled "The Sea".', "A book cover."),
        # Numbers
        ("Three dogs run on a beach.", "Dogs run on a beach."),
        ("A plate with 4 small cakes on it.", "A plate with small cakes on it."),
        ("A family of four is posing in a park.", "A family is posing in a park."),
        ("A two-story house with a lawn.", "A house with a lawn."),
        ("A crowded street in 1950.", "A crowded street."),
        ("A man in a uniform from the 18th century.", "A man in a uniform."),
        ("A runner in a vest with the number seven.", "A runner in a vest."),
    ],
)
def test_a_claim_that_nothing_supports_is_cut(caption, left):
    assert cut_back(caption) == left


@pytest.mark.parametrize(
    "caption",
    [
        "A woman's hand holds the dogs' lead.",
        "A boy in a T-shirt watches TV.",
        "A man reads a newspaper and is reading a map.",
        "Boats lie in a harbour at dawn.",
        "A girl throws a frisbee with one hand.",
        "A sign with text written on it.",
        "A 3D model of a café.",
    ],
)
def test_a_plain_caption_stays_whole(caption):
    assert cut_back(caption) == caption


@pytest.mark.parametrize(
    ("caption", "original", "left"),
    [
        ("A street in New York.", "my trip to new york", "A street in New York."),
        ("A busy street in New York.", "a new hat from York", "A busy street."),
        ("A card with the number 9 written in white.", "number nine", "A card with the number 9 written in white."),
        ("A black card with the number 4.", "number nine", "A black card."),
        ('A red sign that says "Stop" in Rome.', "Stop sign", 'A red sign that says "Stop".'),
    ],
)
def test_the_original_supports_the_claims_that_it_makes_too(caption, original, left):
    assert cut_back(caption, original) == left


def test_a_caption_can_end_only_where_it_reads_as_a_whole():
    caption = "A black and white cat is perched in front of a large, old door, holding a toy."
    assert beginnings(caption) == [
        "A black and white cat.",
        "A black and white cat is perched in front of a large, old door.",
    ]
    assert beginnings("A man is facing to the left.") == ["A man."]


@pytest.mark.parametrize(
    ("answer", "wordings"),
    [
        ("A brown dog runs on a beach. It chases a crab.", ["A brown dog runs.", "A brown dog runs on a beach."]),
        ('A poster titled "Done".', []),
        ("Colours.", []),
        ("Ein brauner Hund läuft über eine grüne Wiese.", ["Ein brauner Hund läuft über eine grüne Wiese."]),
        ("Un chien brun court dans les rues de Paris.", []),
        ("一只棕色的狗在海滩上奔跑。它很开心。", ["一只棕色的狗在海滩上奔跑。"]),
    ],
)
def test_a_draft_is_the_first_sentence_and_its_beginnings(answer, wordings):
    assert draft_all([answer], [""], 4)[0].wordings == wordings


@pytest.mark.parametrize(
    ("caption", "left"),
    [
        ("A Lego man stands on a table.", "A toy man stands on a table."),
        ("A Guinea pig eats a carrot.", "A Guinea pig eats a carrot."),
        ("A garden behind a two story house.", "A garden."),
        ("A box with a half dozen eggs.", "A box."),
    ],
)
def test_leaving_a_word_out_never_makes_another_thing(caption, left):
    assert cut_back(caption) == left


def test_a_caption_does_not_end_inside_a_number_or_an_abbreviation():
    assert beginnings("A bottle of 1.5 litres by a U.S. flag.") == ["A bottle of 1.5 litres."]

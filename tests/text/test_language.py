import json

import numpy as np
import pytest
from pydantic import ValidationError

from pairsieve.recipe.languages import CODES
from pairsieve.recipe.text import CaptionOptions, LanguageOptions
from pairsieve_worker.text.captions import read_captions
from pairsieve_worker.text.language import _model, identify

CAPTIONS = {
    "en": "TWO BROWN DOGS RUN\nALONG THE BEACH",
    "de": "Zwei braune Hunde laufen am Strand entlang.",
    "fr": "Deux chiens bruns courent sur la plage.",
    "zh": "两只大象在河边喝水",
    "ja": "二匹の犬が浜辺を走っている",
    "th": "สุนัขสองตัววิ่งอยู่บนชายหาด",
    "hi": "दो कुत्ते समुद्र तट पर दौड़ रहे हैं",
}


def dropped(captions, allow):
    return np.array(identify(captions, allow)["foreign"]) >= LanguageOptions().min_confidence


def test_languages_are_named():
    assert identify(list(CAPTIONS.values()), ["en"])["language"] == list(CAPTIONS)


@pytest.mark.parametrize("allow", [["en"], ["zh"], ["de", "fr"], ["th", "hi", "ja", "zh"]])
def test_only_allowed_languages_stay(allow):
    assert list(dropped(list(CAPTIONS.values()), allow)) == [language not in allow for language in CAPTIONS]


@pytest.mark.parametrize(
    "caption",
    ["Helios EverCool™ Tee-Blue", "Mini Crop Top", "BMW M6 Gran Coupe", "USS Concord, WWII.", "Rio de Janeiro"],
)
def test_brands_and_names_are_not_foreign(caption):
    assert not dropped([caption], ["en"]).any()
    assert identify([caption], ["en"])["language"] == ["en"]


@pytest.mark.parametrize("caption", ["un chat noir", "Scarpe da ginnastica uomo", "Кроссовки Nike", "Hund im Schnee"])
def test_short_foreign_captions_are_still_foreign(caption):
    assert dropped([caption], ["en"]).all()


def test_any_keeps_all_and_still_names_the_language():
    assert LanguageOptions(allow="any").allow == ["any"]
    assert identify(list(CAPTIONS.values()), ["any"]) == {"language": list(CAPTIONS), "foreign": [0.0] * len(CAPTIONS)}


def test_japanese_without_kana_can_stay():
    assert not dropped(["東京都千代田区"], ["ja"]).any()


def test_a_caption_without_letters_has_no_language():
    assert identify(["", " ", "12 / 99", "🙂"], ["en"]) == {"language": [None] * 4, "foreign": [0.0] * 4}


def test_codes_are_normalised():
    assert LanguageOptions(allow=["English", "DE", "zh-CN", "pt_BR", "jp"]).allow == ["en", "de", "zh", "pt", "ja"]


def test_an_unknown_code_is_refused_with_the_fix():
    with pytest.raises(ValidationError, match="Did you mean 'english'"):
        LanguageOptions(allow=["englsh"])


def test_the_codes_are_those_of_the_model():
    labels, _ = _model().predict("x", k=-1, threshold=-1)
    assert {label.removeprefix("__label__") for label in labels} == CODES


@pytest.mark.parametrize("language", ["en", "de", "fr", "cs", "zh"])
def test_real_sentences(shared_data, language):
    rows = map(json.loads, (shared_data / "text" / "languages.jsonl").read_text().splitlines())
    read = read_captions([row["caption"] for row in rows if row["language"] == language], CaptionOptions())
    assert min(read["words"]) >= CaptionOptions().min_words
    assert dropped(read["caption"], [language]).mean() <= 0.01
    assert dropped(read["caption"], ["de" if language == "en" else "en"]).mean() >= 0.99


def test_alt_text_is_mostly_spared(shared_data):
    raw = [json.loads(line)["caption"] for line in (shared_data / "text" / "alt-text.jsonl").open()]
    assert dropped(read_captions(raw, CaptionOptions())["caption"], ["en"]).mean() <= 0.02

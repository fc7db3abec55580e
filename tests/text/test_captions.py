import json

import pytest
from pydantic import ValidationError

from pairsieve.recipe.text import CaptionOptions
from pairsieve_worker.text.captions import read_captions


def read(caption, **options):
    return {name: values[0] for name, values in read_captions([caption], CaptionOptions(**options)).items()}


@pytest.mark.parametrize(
    ("raw", "repaired"),
    [
        ("Tom &amp; Jerry&#039;s", "Tom & Jerry's"),
        ("Fish &amp;amp; chips", "Fish & chips"),
        ("A cafÃ© in MÃ¼nchen", "A café in München"),
        ("<p class='x'>Red <b>sports</b>car<br/>for sale</p>", "Red sportscar for sale"),
        ("&lt;i&gt;Jaws&lt;/i&gt; poster", "Jaws poster"),
        ("A pier<script>track()</script><!-- id 7 -->", "A pier"),
        ('A pier <a href="https://example.com/cut-of', "A pier"),
        (" A\tcat\r\non\u00a0a\x00 \u200bmat\x1b ", "A cat on a mat"),
    ],
)
def test_damage_is_repaired(raw, repaired):
    assert read(raw)["caption"] == repaired


@pytest.mark.parametrize(
    "caption",
    [
        "a < b and c > d",
        "x<b and c>d",
        "I <3 cats >_<",
        "a castle, <lora:gothic:0.8>, in the style of <cat-toy>",
        "“Hello,” she said — it’s fine",
        "一只猫，坐在垫子上！（特写）",
        "AT&T; R&D at example.com/?a=1&copy=2",
        "A family 👨\u200d👩\u200d👧 in São Paulo",
    ],
)
def test_what_the_author_meant_stays(caption):
    assert read(caption)["caption"] == caption


def test_without_repair_the_text_is_untouched():
    assert read(" <b>A</b> &amp;\n", repair=False)["caption"] == " <b>A</b> &amp;\n"


@pytest.mark.parametrize("raw", [None, "", " \n", "<br>", "&nbsp;"])
def test_nothing_is_a_missing_caption(raw):
    assert read(raw, boilerplate=False) == {"caption": "", "words": 0, "flaw": "missing"}


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("A dog's well-worn T-shirt", 4),
        ("cat - | ... dog !", 2),
        ("两只斑马，在草地上散步。", 5),
        ("猫がソファで寝ている", 5),
        ("新款iPhone 手机", 3),
        ("แมวนอนบนโซฟา", 3),
        ("एक बिल्ली सो रही है", 5),
        ("소파 위의 고양이", 3),
    ],
)
def test_words_are_counted_in_any_script(caption, words):
    assert read(caption)["words"] == words


@pytest.mark.parametrize(
    "caption",
    [
        "IMG_2043.JPG",
        "IMG 2043",
        "DSC01234",
        "P1010001",
        "PXL_20230102_101112345.PORTRAIT",
        "Screen Shot 2019-01-01 at 10.00.00",
        "Screen Shot 2019-01-01 at 10.00.00 PM",
        "Screenshot 2021-03-04 101112 Chrome",
        "WhatsApp Image 2020-05-06 at 12.30.45 (1)",
        "untitled-12",
        "Copy of beach party 012.jpeg",
        "golden-retriever-on-a-beach.webp",
        "https://example.com/photos/brown/bear?id=3",
        "d41d8cd98f00b204e9800998ecf8427e",
        "550e8400-e29b-41d4-a716-446655440000",
        "10153_2098765432_n",
        "shutterstock_123456789",
        "Padres_fight_display_image",
        "ford-explorer-phev-2019-04-min",
        "example.com",
    ],
)
def test_file_names_are_flagged(caption):
    assert read(caption)["flaw"] == "file_name"
    assert read(caption, boilerplate=False)["flaw"] is None


@pytest.mark.parametrize(
    "caption",
    [
        "photo 3 of 99",
        "Click here to enlarge image 4",
        "Click on the image for a larger version",
        "Click here to visit our sponsor",
        "No photo description available.",
        "Image not found",
        "Home",
        "Quick view »",
        "Product image coming soon",
        "Load image into Gallery viewer",
        "Open media 2 in modal",
        "Enter image description here",
        "This image has an empty alt attribute; its file name is image-3.png",
        "Website banner advertisement",
        "Subscribe to our newsletter",
        "Share this on Facebook",
        "Photo by Jane Doe on Unsplash",
        "© 2019 Jane Doe. All rights reserved.",
        "Zum Vergrößern hier klicken",
        "点击查看大图",
    ],
)
def test_page_furniture_is_flagged(caption):
    assert read(caption)["flaw"] in ("boilerplate", "file_name")


@pytest.mark.parametrize(
    "caption",
    [
        "A tour bus with advertisement on the side of it",
        "A red fox in snow (click here to enlarge)",
        "Young woman reading book Royalty Free Stock Image",
        "Harbour at dawn. Photo by Jane Doe",
        "Photo by the lake at sunset",
        "File:Brown bear fishing in a river.jpg",
        "A screenshot of a spreadsheet",
        "Untitled, 1969, oil on canvas",
        "A log in the river",
        "A large window",
        "Home office",
        "Fusion Backpack",
        "Jack-in-the-pulpit",
        "Arrow",
        "iPhone_13手机壳透明防摔保护套",
        "a photo of the number 7",
        "7",
        "一只棕色的熊坐在草地上 点击查看大图",
    ],
)
def test_descriptions_are_not_flagged(caption):
    assert read(caption)["flaw"] is None


def test_own_phrases_match_whole_words_in_any_case():
    options = {"phrases": ["for  sale", "c++", "包邮"], "boilerplate": False}
    flagged = ["Red car FOR SALE today", "A book on C++ templates", "红色连衣裙包邮到家"]
    assert [read(caption, **options)["flaw"] for caption in flagged] == ["boilerplate"] * 3
    assert read("A course for salesmen", **options)["flaw"] is None


def test_a_blank_phrase_is_refused():
    with pytest.raises(ValidationError):
        CaptionOptions(phrases=[" "])


@pytest.mark.timeout(60)
@pytest.mark.parametrize("piece", ["a", "1", "<", "<a ", "<a b=", "<!--", "<script>", "amp;", "© ", "Ã©", "_", "猫"])
def test_the_longest_caption_is_read(piece):
    assert read("A red fox &" + piece * (100_000 // len(piece)))["words"] >= 3


def test_real_captions_are_spared(shared_data):
    photos = (shared_data / "photos" / "captions.jsonl").read_text().splitlines()
    written = [caption for line in photos for caption in json.loads(line)["captions"]]
    assert not any(read_captions(written, CaptionOptions())["flaw"])
    scraped = [json.loads(line)["caption"] for line in (shared_data / "text" / "alt-text.jsonl").open()]
    phrases = [caption for caption in scraped if caption and " " in caption]
    assert sum(map(bool, read_captions(phrases, CaptionOptions())["flaw"])) < 0.01 * len(phrases)

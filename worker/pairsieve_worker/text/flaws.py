"""Tells a caption that says nothing about its image: a file name, or boilerplate from the page around it.

No single word is enough to flag a caption. It is flagged when almost nothing is left without the boilerplate.
"""

import re
import string
from collections.abc import Sequence
from typing import Literal

from pairsieve_worker.text.boilerplate import BOILERPLATE_PHRASE, CONTROLS, DEVICE_WORDS, IDLE_WORDS
from pairsieve_worker.text.word_count import UNSPACED, count_words

Flaw = Literal["missing", "file_name", "boilerplate"]

_TOKEN = re.compile(r"[^\W_]+")
_EXTENSION = re.compile(r"\.(?:jpe?g|jfif|png|gif|webp|avif|hei[cf]|bmp|tiff?|svg|psd|dng|cr[23]|nef|arw|mp4|pdf)\b")
_ADDRESS = re.compile(r"(?:https?://|www\.|data:image/)\S*")
_NUMBERED_BY_DEVICE = re.compile(rf"(?:{'|'.join(sorted(DEVICE_WORDS))}|screen shot)[ _-]*(?:image |from )?\d{{3}}")
# Words joined as in a file's name or an address. "Jack-in-the-pulpit" has too few hyphens.
_SLUG = re.compile(r"\w_\w|(?:\w[-+]\w.*?){4}|\.(?:com|net|org)\b")
_SERIAL = re.compile(r"[a-z]\d|\d[a-z]|\d{6}")


def find_flaw(caption: str, boilerplate: bool, phrases: re.Pattern[str] | None) -> Flaw | None:
    text = caption.strip().casefold()
    if not text:
        return "missing"
    if phrases and phrases.search(text):
        return "boilerplate"
    return _laziness(text) if boilerplate else None


def phrase_pattern(phrases: Sequence[str]) -> re.Pattern[str] | None:
    """Matches any of the phrases, as whole words, in case-folded text."""
    choices = "|".join(r"\s+".join(map(re.escape, phrase.casefold().split())) for phrase in phrases)
    letter = rf"[^\W{UNSPACED}]"
    return re.compile(rf"(?<!{letter})(?:{choices})(?!{letter})") if phrases else None


def _laziness(text: str) -> Flaw | None:
    has_extension = _EXTENSION.search(text)
    if " " not in text and (has_extension or (text.isascii() and _SLUG.search(text))):
        return "file_name"
    if text.strip(string.punctuation + " «»‹›") in CONTROLS:
        return "boilerplate"
    text, addresses = _ADDRESS.subn(" ", text)
    text, phrases = BOILERPLATE_PHRASE.subn(" ", text)
    tokens = set(_TOKEN.findall(text))
    telling = count_words(" ".join(token for token in tokens - IDLE_WORDS if token.isalpha() or not token.isascii()))
    if (has_extension or _NUMBERED_BY_DEVICE.match(text)) and telling < 3:
        return "file_name"
    if phrases and telling < 2:
        return "boilerplate"
    if telling:
        return None
    if addresses or tokens & DEVICE_WORDS or _SERIAL.search(text):
        return "file_name"
    # What has no word at all, such as the label "7", is for the word limits to judge.
    return "boilerplate" if tokens & IDLE_WORDS else None

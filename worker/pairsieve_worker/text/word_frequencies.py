"""Which of two languages a caption's words belong to, by wordfreq's counts (Speer 2022).

fastText reads letter patterns, so brands and terse titles mislead it. A name is about as rare in one language as in
another, so here it counts for neither.
"""

import math
import re
from functools import cache

_WORD = re.compile(r"[^\W\d_]{2,}")
_WORDFREQ_CODES = {"no": "nb", "nn": "nb", "tl": "fil", "sr": "sh", "hr": "sh", "bs": "sh"}
# Frequencies, as shares of all words in running text. The lists end at 1e-6.
_UNLISTED_WORD, _WORD_OF_AN_UNLISTED_LANGUAGE = 3e-7, 1e-5
# A foreign word with a capital is often part of a name in an English caption, such as "Lake Maggiore".
_WEIGHT_OF_AN_UNKNOWN_NAME = 0.5
_LONGEST_NAME = 4  # words; in a longer caption that is all capitals, they mark no name
_PARTICLES = frozenset({"de", "da", "do", "dos", "di", "du", "del", "della", "la", "le", "van", "von"})


def is_listed(language: str) -> bool:
    return bool(_frequencies(language))


def evidence(caption: str, language: str, against: str) -> float:
    """How many powers of ten likelier the caption's words are in `language` than in `against`."""
    words, own, total = _WORD.findall(caption), _frequencies(against), 0.0
    if caption.isupper() and len(words) > _LONGEST_NAME:
        words = [word.lower() for word in words]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        lead = math.log10(_frequency(word, language) / _frequency(word, against))
        may_be_a_name = word[0].isupper() or (word in _PARTICLES and following[:1].isupper())
        if lead > 0 and may_be_a_name:
            lead *= 0 if word.casefold() in own else _WEIGHT_OF_AN_UNKNOWN_NAME
        total += lead
    return total


def _frequency(word: str, language: str) -> float:
    known = _frequencies(language)
    return known.get(word.casefold(), _UNLISTED_WORD) if known else _WORD_OF_AN_UNLISTED_LANGUAGE


@cache
def _frequencies(language: str) -> dict[str, float]:
    import wordfreq

    code = _WORDFREQ_CODES.get(language, language)
    return wordfreq.get_frequency_dict(code, "small") if code in wordfreq.available_languages("small") else {}

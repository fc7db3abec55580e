"""Counts words, in scripts with spaces and without."""

import re

HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u30fa\u30fc\uff66-\uff9f"
_THAI_LAO_BURMESE_KHMER = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0edf\u1000-\u1049\u1780-\u17d3"
UNSPACED = HAN + KANA + _THAI_LAO_BURMESE_KHMER

_WORD = re.compile(rf"[{HAN}{KANA}]{{1,2}}|[{_THAI_LAO_BURMESE_KHMER}]{{1,4}}|[^\W_][^\s{UNSPACED}]*")


def count_words(text: str) -> int:
    """A word lies between spaces and has a letter or digit, or is two Chinese or Japanese characters, or four Thai."""
    return len(_WORD.findall(text))

"""Undoes what scraping does to a caption, and leaves alone what its author may have meant."""

import re

import ftfy

_ELEMENTS = (
    "a|abbr|article|b|big|blockquote|body|br|caption|center|cite|code|dd|del|div|dl|dt|em|figcaption|figure|font|h[1-6]"
    "|hr|html|i|iframe|img|ins|li|mark|nobr|o:p|ol|p|pre|s|section|small|span|strike|strong|sub|sup|table|tbody|td|th|tr"
    "|u|ul|wbr"
)
_INLINE = frozenset({"b", "i", "u", "s", "em", "strong", "mark", "sub", "sup", "wbr"})
# Only HTML's own names, with name=value attributes: "<lora:x:1>", "<cat-toy>" and "a<b and c>d" are text.
_TAG = re.compile(rf"</?({_ELEMENTS})(?:\s++[\w:-]++\s*+=[^<>]*+(?:>|$)|\s*+/?>)|<!--[^<>]*+>", re.IGNORECASE)
_CODE = re.compile(r"<(script|style)\b[^<>]*+>[^<]*+</\1>", re.IGNORECASE)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\ufeff\ufffc]")
# ftfy works on pieces of this length, which bounds its time on entities escaped over and over.
_FTFY = ftfy.TextFixerConfig(
    unescape_html=True, uncurl_quotes=False, fix_character_width=False, explain=False, max_decode_length=2_000
)
_ENTITY = re.compile(r"&#?\w{1,24};")


def repair(text: str) -> str:
    # ftfy is slow, and plain ASCII without an entity holds nothing for it to fix.
    if not (text.isascii() and text.isprintable()) or ("&" in text and _ENTITY.search(text)):
        text = _INVISIBLE.sub("", ftfy.fix_text(text, _FTFY))
    if "<" in text:
        text = _TAG.sub(_in_place_of, _CODE.sub(" ", text))
    return " ".join(text.split())


def _in_place_of(tag: re.Match[str]) -> str:
    return "" if (tag[1] or "").lower() in _INLINE else " "

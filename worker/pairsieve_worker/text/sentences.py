"""Turns a model's answer into a caption: whole sentences about the scene, with no talk of "this image"."""

import re
import unicodedata
from itertools import pairwise, takewhile

from pairsieve_worker.text.chatter import is_talk, without_preamble

_PICTURE = r"(?:image|picture|photo|photograph)"
_SHOWS = r"(?:shows|depicts|features|displays|captures|presents|showcases|portrays|contains|is of)"
_WE_SEE = r"(?:we|I|you|one) can (?:see|observe)(?: that)?"
_OPENERS = (
    rf"in (?:this|the) {_PICTURE}(?! of\b),?(?: {_WE_SEE})?",
    rf"(?:this|the) {_PICTURE} {_SHOWS}",
    rf"(?:this|it) is an? {_PICTURE} of",
    _WE_SEE,
)
_OPENER = re.compile(rf"(?:^|(?<=[.!?] ))(?:{'|'.join(_OPENERS)}) (\S|$)", re.I)
_ASIDE = re.compile(rf",? in this {_PICTURE}\b", re.I)
# An answer that is made to begin with "A" may go on with any word.
_WRONG_ARTICLE = re.compile(r"^A(?= (?!one|once|eu|ewe|and\b|is\b|or\b)[aeio])")
_WRAPPED = re.compile(r'^["“]([^"“”]*)(?:["”]\.?(?= [A-Z]|$)|$)|^([^"“”\[]*)["”\]]$')

# Where a cut answer may end, from best to worst: after a sentence, before a clause, before a phrase.
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|No))(?<!\bMrs)[.!?][\"”)]?(?= [^a-z]|$)|[。！？]")
_CLAUSE_END = re.compile(r"(?=[;，；]|, (?:with|which|where|but|its|\w+ing|(?:and )?(?:an?|the|s?he|it))\b|,? while\b)")
_PHRASE_END = re.compile(r"(?<!\w\wed)(?= (?:with|in|on|near|under|behind|beside|against|next to)\b)")
_UNFINISHED = re.compile(r"^\S+(?: \S+)?$(?<=[a-z])|(?:,|\b(?:an?|the|and|or|is|are|has|of|that|which|who))$", re.I)


def whole_sentences(answer: str, cut: bool) -> str:
    """`cut` says that the answer ran into the token limit. Empty if nothing usable is left, as of a refusal."""
    text = _WRAPPED.sub(r"\1\2", " ".join(without_preamble(answer).split()))
    text = _ASIDE.sub("", _OPENER.sub(lambda opener: opener[1].upper(), text))
    sentences = split_sentences(_WRONG_ARTICLE.sub("An", text))
    described = list(takewhile(lambda sentence: not is_talk(sentence.strip()), sentences))
    text = "".join(described)
    return finished(_trimmed(text) if cut and described == sentences else text)


def split_sentences(text: str) -> list[str]:
    """Joined, they give `text` again. No sentence ends inside a quotation."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text) if _is_closed(text[: end.end()])]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]


def finished(text: str) -> str:
    """With a capital and a full stop. Empty if `text` has next to no letters."""
    text = text.strip(" ,;:")
    if not any(map(str.isalnum, text[1:])):
        return ""
    if not text.rstrip('"”)').endswith(tuple(".!?。！？")):
        text += "。" if unicodedata.east_asian_width(text[-1]) == "W" else "."
    return text[0].upper() + text[1:]


def _trimmed(text: str) -> str:
    for ends in (_SENTENCE_END, _CLAUSE_END, _PHRASE_END):
        for end in reversed(list(ends.finditer(text))):
            kept = text[: end.end()]
            if _is_closed(kept) and not _UNFINISHED.search(kept):
                return kept
    return ""


def _is_closed(text: str) -> bool:
    return text.count('"') % 2 == 0 and text.count("“") == text.count("”")

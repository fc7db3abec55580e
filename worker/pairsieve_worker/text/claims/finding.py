"""Finds the names, quotations and numbers in a caption, which a small model makes up and CLIP does not notice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pairsieve_worker.text.claims import words

_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"(?:[A-Z]\.){2,}|[^\W_]+(?:[-'’.,:/&][^\W_]+)*")
_CONTRACTION = re.compile(r"(?:n['’]t|['’]\w{1,2})$")
_SENTENCE_START = re.compile(r"(?:^|(?<![A-Z])[.!?][\"”)]? )[\"“(]?$")
_IN_QUOTES = re.compile(r"\"[^\"]*\"?|[“„«「][^”“»」]*[”“»」]?|(?<!\w)['‘](?! ?s\b).+?['’](?!\w)")
_TERM = re.compile(rf"\b(?:{words.TERMS_WITH_A_NAME})s?\b", re.I)

_FUNCTION_WORD = rf"(?:{'|'.join(sorted(words.FUNCTION_WORDS))})\b"
_PLAIN_WORD = rf"(?!{_FUNCTION_WORD})[\w'’-]+"
_TEXT = r"(?:words?|text|letters?|number|title|heading|name|phrase|message|slogan|caption|inscription)"
_PLACED = r"(?:written|printed|painted|displayed|engraved)"
_WORK = r"(?:series|show|movie|film|game|anime|manga|cartoon|comics?|franchise|novel|universe)"
# Finds claims that have no capital or quotation mark, as in BLIP's captions. The group `said` is the claim.
_READ_OUT = (
    r"\b(?:says?|saying|spells?(?: out)?|spelling(?: out)?|stating|(?:that|which) (?:reads?|states?)|"
    r"(?:sign|banner|label|text|poster|it) read(?:s|ing))\b[:, ]+(?P<said>[^,.;\"“]+?)(?= on it\b|[,.;]|$)",
    rf"\bthe {_TEXT}[:,]? (?!{_PLACED})(?P<said>{_PLAIN_WORD}(?: (?!{_PLACED}){_PLAIN_WORD})*)",
    rf"\b(?:with|has|and) (?P<said>(?:(?!{_TEXT}\b|writing|something){_PLAIN_WORD},? )+)written\b",
)
_NAMING = (
    rf"\b(?:called|named|nicknamed|(?:en)?titled|known as|labell?ed(?: as)?) (?P<said>(?:the )?(?:{_PLAIN_WORD} ?)+)",
    rf"\bfrom (?P<said>(?:the|an?) (?:[\w'’-]+ ){{0,5}}?{_WORK}\b(?: {_PLAIN_WORD})*)",
    rf"(?:(?<=character )|(?<=characters )|(?<=scene ))from (?!an? )(?P<said>(?:the )?(?:{_PLAIN_WORD} ?)+)",
    rf"(?<=for )the (?:{_WORK}|company|brand|band) (?P<said>(?:{_PLAIN_WORD} ?)+)",
    rf"\bby (?:the )?(?:artist|painter|photographer|author) (?P<said>(?:{_PLAIN_WORD} ?)+)",
    rf"\b(?:map|flag|city|town|country) of (?P<said>{_PLAIN_WORD})(?<!s)(?=[,.]| {_FUNCTION_WORD})",
    rf"\b(?P<said>{words.NAMES_OF_COMMON_WORDS})\b",
)

Kind = Literal["quotation", "name", "number"]
_FORMS: list[tuple[Kind, re.Pattern[str]]] = [
    *(("quotation", re.compile(form, re.I)) for form in _READ_OUT),
    *(("name", re.compile(form, re.I)) for form in _NAMING),
]


@dataclass(frozen=True)
class Claim:
    kind: Kind
    said: str
    start: int  # in the caption, with the words that bring it in ("called ...")
    end: int

    def __str__(self) -> str:
        return f"the {self.kind} {self.said!r}" if self.said[0].isalnum() else f"the {self.kind} {self.said}"


def unsupported(caption: str, known: str = "", language: str = "en") -> list[Claim]:
    """The claims of `caption` whose words are not in `known`, in order."""
    quotations = [Claim("quotation", found[0], *found.span()) for found in _IN_QUOTES.finditer(caption)]
    forms = [
        Claim(kind, found["said"].strip(), *found.span()) for kind, form in _FORMS for found in form.finditer(caption)
    ]
    support = _spelled_alike(known)
    terms = [found.span() for found in _TERM.finditer(caption)]
    singles = [
        claim
        for claim in _single_words(caption, language)
        if not any(start <= claim.start and claim.end <= end for start, end in terms)
    ]
    claims = [*quotations, *forms, *singles]
    lacking = [claim for claim in claims if _spelled_alike(claim.said) not in support]
    return sorted(lacking, key=lambda claim: (claim.start, -claim.end))


def _spelled_alike(text: str) -> str:
    """Words between spaces, so that one text is found in another whatever its case, and "nine" supports "9"."""
    found = _WORD.findall(re.sub(r"['’]s\b", "", text.casefold()))
    return f" {' '.join(words.DIGITS.get(word, word) for word in found)} "


def _single_words(caption: str, language: str) -> Iterator[Claim]:
    """Numbers and names. Neighbours make one claim: "New York" is not supported by "a new hat from York"."""
    tokens, last = list(_TOKEN.finditer(caption)), None
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        is_first = bool(_SENTENCE_START.search(caption, 0, token.start()))
        # A sentence's first capital says nothing, unless the next word has one too: "Big Bird waves".
        leads_name = bool(following and _is_capitalised(following[0])) and token[0].lower() not in words.FUNCTION_WORDS
        kind = _kind_of(token[0], capital_counts=language != "de" and (leads_name or not is_first), language=language)
        if last and kind == last.kind and caption[last.end : token.start()] == " ":
            last = Claim(last.kind, caption[last.start : token.end()], last.start, token.end())
            continue
        if last:
            yield last
        last = Claim(kind, token[0], *token.span()) if kind else None
    if last:
        yield last


def _kind_of(token: str, capital_counts: bool, language: str) -> Kind | None:
    parts = [part for part in _WORD.findall(_CONTRACTION.sub("", token.lower())) if part not in words.GENERIC]
    if any(part in words.NUMBERS or any(map(str.isdigit, part)) for part in parts):
        return "number"
    if capital_counts and _is_capitalised(token):
        return "name"
    return "name" if language == "en" and not all(map(words.is_common, parts)) else None


def _is_capitalised(token: str) -> bool:
    """ "TV" and the letter in "T-shirt" do not count."""
    bare = re.sub(r"^[A-Z]-(?=[a-z]|Shirt)\w+", "", token)
    return any(part != part.lower() and part.lower() not in words.GENERIC for part in _WORD.findall(bare))

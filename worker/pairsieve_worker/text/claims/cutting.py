"""Cuts a new caption back until it claims no name, quotation or number that nothing supports."""

import re

from pairsieve_worker.text.claims import words
from pairsieve_worker.text.claims.finding import Claim, unsupported
from pairsieve_worker.text.claims.phrases import beginnings
from pairsieve_worker.text.sentences import finished

_NEXT_WORDS = re.compile(r"(?: [a-z][a-z-]*)*")
_PAIR_OF = re.compile(r"\bpair of (?:[a-z-]+ (?:and [a-z-]+ )?)?$")
_DRAWN = re.compile(r"\b[Aa]n? (?:[a-z,-]+ ){0,3}?(?:cartoon|animated|anime) $")
_GROUP_OF = re.compile(r"\b(?:family|group|team|set) of $")


def cut_back(caption: str, known: str = "", language: str = "en") -> str:
    """`caption` without the claims that `known` does not make too. Empty if nothing whole is left."""
    while claims := unsupported(caption, known, language):
        shorter = _left_out(caption, claims[0]) if language == "en" else None
        caption = shorter or ["", *beginnings(caption, before=claims[0].start)][-1]
    return caption


def _left_out(caption: str, claim: Claim) -> str | None:
    """The sentence without the claim, if it still reads well: "a [Nike] shirt", "[three] dogs", "a cartoon [Yeti]"."""
    before, after = caption[: claim.start], caption[claim.end :]
    if claim.kind == "quotation" or caption[claim.start : claim.end] != claim.said:
        return None
    following = re.findall(r"\S+", _NEXT_WORDS.match(after)[0])  # type: ignore[index]
    phrase = following[: next((at for at, word in enumerate(following) if word in words.FUNCTION_WORDS), None)]
    if _is_count(claim, before) and any(map(_is_plural, phrase[:3])):
        return finished(before + after.lstrip())
    if _is_count(claim, before) and _GROUP_OF.search(before):
        return finished(before.removesuffix(" of ") + after)
    if claim.said.lower() in words.TOY_BRANDS and phrase and _follows_determiner(before):
        return finished(f"{before}toy{after}")
    is_modifier = not _is_quantity(claim) and not re.search(r"['’]s$|\d(?:st|nd|rd|th)$", claim.said)
    if is_modifier and phrase and _is_singular_noun(phrase[0]) and _follows_determiner(before):
        article = "n " if re.match("[aeio]|u(?!ni|s|t)", phrase[0]) else " "
        return finished(re.sub(r"\b([Aa])n? $", rf"\1{article}", before) + after.lstrip())
    if claim.kind == "name" and phrase and _PAIR_OF.search(before):
        return before + after.lstrip()
    if claim.kind == "name" and is_modifier and _DRAWN.search(before):
        return f"{before}character{after}"
    return None


def _is_quantity(claim: Claim) -> bool:
    """The words after a quantity can depend on it, as in "a two story house". Not so after "1967" or "two-story"."""
    return claim.kind == "number" and not re.fullmatch(r"\d{4}s?|.*-[a-z]+", claim.said)


def _is_count(claim: Claim, before: str) -> bool:
    is_small = claim.said.lower() in words.NUMBERS or claim.said in words.DIGITS.values()
    return is_small and not re.search(r"\b(?:an?|half|number|about|over|than|least|or|to) $", before, re.I)


def _is_plural(word: str) -> bool:
    return word in ("people", "men", "women", "children", "sheep", "fish", "geese") or bool(re.search("[^s]s$", word))


def _is_singular_noun(word: str) -> bool:
    """And not a verb, as follows a name that is the subject: "A Pikachu sits"."""
    return word in words.NOUNS_IN_ING or not re.search(r"(?:[^s]s|ing|ed|ly|^brand|^style)$", word)


def _follows_determiner(before: str) -> bool:
    """Whether the nearest function word is a determiner, as in "a red"."""
    said = [word for word in before.lower().split() if word in words.FUNCTION_WORDS - {"and"}]
    return bool(said) and said[-1] in words.DETERMINERS and not before.endswith((", ", " and "))

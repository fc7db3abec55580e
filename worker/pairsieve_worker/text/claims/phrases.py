"""The places where an English caption can end early and still read as a whole."""

import re

from pairsieve_worker.text.claims import words
from pairsieve_worker.text.sentences import finished

# A full stop inside a sentence belongs to its word: "1.5", "U.S.", "Dr.".
_TOKEN = re.compile(r"\"[^\"]*\"|“[^”]*”|[\w'’-]+(?:[.,:]\w+)*(?:\.(?=[ ,]))?|[^\w\s]")
_PUNCTUATION = frozenset(",;:(–—.!?")


def beginnings(caption: str, before: int | None = None) -> list[str]:
    """The shorter captions that `caption` starts with, shortest first.

    With `before`, only those that end by that position. More endings are then accepted, since the rest must be cut.
    """
    tokens = list(_TOKEN.finditer(caption))
    said = [token[0].lower() for token in tokens]
    ends = [
        tokens[at].start()
        for at in range(1, len(tokens) - (before is None))
        if (_starts_phrase(said, at, forced=before is not None) or (said[at], tokens[at].start()) == ("and", before))
        and _is_complete(said[:at])
    ]
    return list(dict.fromkeys(finished(caption[:end]) for end in ends if before is None or end <= before))


def _starts_phrase(said: list[str], at: int, forced: bool) -> bool:
    word, following = [*said, ""][at : at + 2]
    if word in ("and", "or", ","):  # not inside "black and white" or "large, round"
        return following in words.FUNCTION_WORDS or _is_participle(following)
    if word == "of":  # "a map" is whole, where "the face" is not
        return forced and "the" not in said[max(0, at - 2) : at]
    if word in _PUNCTUATION or word in words.PREPOSITIONS | words.CONJUNCTIONS | words.AUXILIARIES:
        return True
    is_verb = _is_participle(word) or (forced and word.endswith("s") and following not in words.PREPOSITIONS)
    takes_more = following in words.DETERMINERS | words.PREPOSITIONS or following.startswith(('"', "“"))
    return (is_verb and takes_more) or (forced and word in ("called", "named", "titled", "entitled", "says", "known"))


def _is_complete(said: list[str]) -> bool:
    last = said[-1]
    if last in ("it", "them") or (last in words.INCOMPLETE and _is_subject(said)):
        return True
    waits = last in words.FUNCTION_WORDS | words.INCOMPLETE | _PUNCTUATION
    return not waits and not (last.endswith("ed") and _is_participle(last))


def _is_subject(said: list[str]) -> bool:
    """ "A blue cartoon character" is whole, where "a cake with a character" is not."""
    return said[-1] == "character" and not words.PREPOSITIONS.intersection(said)


def _is_participle(word: str) -> bool:
    return len(word) > 4 and word.endswith(("ing", "ed")) and word not in words.NOUNS_IN_ING

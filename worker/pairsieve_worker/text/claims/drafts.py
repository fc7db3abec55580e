"""Candidate captions from a model's answer: its first sentence without unsupported claims, and shorter forms of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pairsieve_worker.text.claims.cutting import cut_back
from pairsieve_worker.text.claims.finding import unsupported
from pairsieve_worker.text.claims.phrases import beginnings
from pairsieve_worker.text.language import identify
from pairsieve_worker.text.sentences import split_sentences
from pairsieve_worker.text.word_count import count_words

# "A black sock" is still a caption; "A poster" is not worth keeping.
FEWEST_WORDS = 3
# Longer answers run into lists of things that are not there. Of 107 captions, none was lost to this limit.
_MOST_WORDS = 14
_LIKELY_FOREIGN = 0.5


@dataclass(frozen=True)
class Draft:
    wordings: list[str]  # the shorter forms, then the whole caption; empty if too little of it is left
    cut: str | None = None  # the first claim that had to go
    borrowing: list[str] = field(default_factory=list)  # the wordings with a claim that only the old caption supports


def draft_all(answers: Sequence[str], originals: Sequence[str], shortest: int) -> list[Draft]:
    """Beginnings have at least `shortest` words."""
    guesses = identify(answers, ["en"])
    return [
        _draft(answer, original, language if foreign >= _LIKELY_FOREIGN else "en", shortest)
        for answer, original, language, foreign in zip(
            answers, originals, guesses["language"], guesses["foreign"], strict=True
        )
    ]


def _draft(answer: str, original: str, language: str, shortest: int) -> Draft:
    if not answer:
        return Draft([answer])
    sentence = split_sentences(answer)[0]
    claims = unsupported(sentence, original, language)
    caption, cut = cut_back(sentence, original, language), str(claims[0]) if claims else None
    if count_words(caption) < FEWEST_WORDS:
        return Draft([], cut)
    shorter = [text for text in beginnings(caption) if count_words(text) >= shortest and language == "en"]
    wordings = [*shorter, caption]
    wordings = [text for text in wordings if count_words(text) <= _MOST_WORDS] or wordings[:1]
    return Draft(wordings, cut, [text for text in wordings if unsupported(text, "", language)])

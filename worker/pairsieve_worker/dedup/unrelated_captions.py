"""How many different things a set of captions is about."""

import re
from collections import Counter
from collections.abc import Iterable
from math import comb

from pairsieve_worker.dedup import thresholds

_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{3,}")
_FILE_NAME = re.compile(r"\S+\.(jpe?g|png|gif|webp|avif|heic|bmp|tiff?)|[\w-]*\d[\w-]*", re.ASCII)
_EMPTY_WORD = re.compile(
    "the|and|with|for|from|that|this|these|there|are|has|have|his|her|its|their|some|two|three|several|while|into|onto"
    "|over|under|near|next|front|top|down|out|very|other|images?|photo(graph)?s?|pictures?|img|dscn?|jpe?g|png|untitled"
    "|stock|view"
)


def count_unrelated(captions: Iterable[str | None]) -> int:
    """Captions that differ only in numbers count once.

    While the captions share many words, all those with the commonest word count as one topic and are set aside.
    """
    texts = {text.strip().casefold() for text in captions if text}
    worded = {tuple(_WORD.findall(text)) for text in texts if not _FILE_NAME.fullmatch(text)} - {()}
    # A site's name or a shop's slogan at the end of every caption says nothing about the image.
    while len(worded) > 1 and len({words[-1] for words in worded}) == 1:
        worded = {words[:-1] for words in worded} - {()}
    subjects = {frozenset(_stem(word) for word in words if not _EMPTY_WORD.fullmatch(word)) for words in worded} - {
        frozenset()
    }

    topics = 0
    while len(subjects) > 1:
        counts = Counter(word for subject in subjects for word in subject)
        if sum(comb(count, 2) for count in counts.values()) < thresholds.MIN_SHARED_WORDS * comb(len(subjects), 2):
            break
        topic = max(counts, key=lambda word: (counts[word], word))
        topics, subjects = topics + 1, {subject for subject in subjects if topic not in subject}
    return topics + len(subjects)


def _stem(word: str) -> str:
    return word.removesuffix("s").removesuffix("ing")[:6]

"""What the caption stage measures: the repaired text, its words and its flaw. It applies no threshold."""

from collections.abc import Sequence
from typing import Any

from pairsieve.recipe.text import CaptionOptions
from pairsieve_worker.text.flaws import find_flaw, phrase_pattern
from pairsieve_worker.text.repair import repair
from pairsieve_worker.text.word_count import count_words


def read_captions(raw: Sequence[str | None], options: CaptionOptions) -> dict[str, list[Any]]:
    """The columns `caption` (never null), `words` and `flaw` (None, "missing", "file_name" or "boilerplate")."""
    captions = [text or "" for text in raw]
    if options.repair:
        captions = [repair(caption) for caption in captions]
    phrases = phrase_pattern(options.phrases)
    return {
        "caption": captions,
        "words": [count_words(caption) for caption in captions],
        "flaw": [find_flaw(caption, options.boilerplate, phrases) for caption in captions],
    }

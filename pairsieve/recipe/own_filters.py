"""The filters that a program hands to the library. A recipe holds only a digest of each; the function stays here."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from pairsieve.errors import InvalidInput
from pairsieve.recipe.filters import Filter
from pairsieve.recipe.function_digest import function_digest, running
from pairsieve.recipe.layers import Changes

DIGEST = "function"  # the entry of a section that marks it as such a filter's
_in_use: list[tuple[str, Filter]] = []


@contextmanager
def using(filters: Sequence[Filter], inherited: Sequence[Filter] = ()) -> Iterator[Changes]:
    """Lets this process's jobs call the filters, and yields their sections. The `inherited` keep their limits."""
    if isinstance(filters, Filter):
        raise InvalidInput("Give a list of filters.", "stages")
    if strangers := [one for one in filters if not isinstance(one, Filter)]:
        raise InvalidInput(f'Wrap {strangers[0]!r} as in pairsieve.Filter("name", function, min=0.5).', "stages")
    if len(names := {one.name for one in filters}) < len(filters):
        raise InvalidInput(f"Two filters have one name, among {', '.join(sorted(names))}.", "stages")
    with ExitStack() as stack:
        sections: Changes = {}
        for one in [*(one for one in inherited if one.name not in names), *filters]:
            entry = function_digest(one.function, one.model, one.version), one
            _in_use.append(entry)
            stack.callback(_in_use.remove, entry)
            stack.enter_context(running(one.function, one.model, one.version))
            sections[one.name] = {DIGEST: entry[0]} | ({"enabled": True, **one.limits} if one in filters else {})
        yield sections


def find_own(name: str, digest: str) -> Filter | None:
    return next((one for known, one in reversed(_in_use) if (one.name, known) == (name, digest)), None)


def without_digest(section: dict[str, Any]) -> dict[str, Any]:
    return {option: value for option, value in section.items() if option != DIGEST}


def without_digests(sections: dict[str, Any]) -> dict[str, Any]:
    return {name: without_digest(one) if isinstance(one, dict) else one for name, one in sections.items()}

"""What the input's columns say of the kept pairs' licences."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.verdict_batches import Batches, stored_batches, stored_columns
from pairsieve.recipe.output import ExportOptions
from pairsieve.schema.records import to_values
from pairsieve.schema.samples import is_left_out
from pairsieve.sources.extras import as_text
from pairsieve.sources.names import fold
from pairsieve.storage.folder import Folder
from pairsieve.web.templating import shortened
from pairsieve_worker.report.card.public import public_name

_COLUMN = re.compile(r"(?:image|img|photo)?licen[cs]es?(?:name|shortname|url|id|type|code)?|rights|usageterms")
_SAYS_NOTHING = {"", "?", "-", "[]", "n/a", "nan", "none", "null", "unknown"}  # LAION writes a question mark
_NOT_STATED = "(not stated)"
_MOST_SHOWN = 20
_MOST_COUNTED = 20_000  # a column of rights may name each pair's author
_MOST_CHARACTERS = 120


def licences(out: Folder, options: ExportOptions) -> dict[str, list[tuple[str, int]]]:
    """For each public column that states any, its values with their counts, the commonest first."""
    public = (name for name in stored_columns(out) if not is_left_out(name, options) and _COLUMN.fullmatch(fold(name)))
    tables = {name: _table(stored_batches(out), name) for name in public}
    return {name: table for name, table in tables.items() if any(label != _NOT_STATED for label, _ in table)}


def _table(batches: Batches, column: str) -> list[tuple[str, int]]:
    counts, stated, not_stated, is_exact = Counter[str | None](), 0, 0, True
    for some in _labels(batches, column):
        not_stated += some.pop(None, 0)
        stated += some.total()
        counts.update(some)
        if len(counts) > _MOST_COUNTED:
            # Misra and Gries: a value that is on more than two in `_MOST_COUNTED` of the pairs is never lost.
            common = counts.most_common(_MOST_COUNTED // 2)
            counts = Counter({label: count - common[-1][1] for label, count in common})
            is_exact = False
    if not is_exact:
        counts = Counter(dict.fromkeys(counts, 0))
        for some in _labels(batches, column):
            counts.update({label: count for label, count in some.items() if label in counts})
    shown = [(str(label), count) for label, count in counts.most_common(_MOST_SHOWN)]
    rest = [("(others)", stated - sum(count for _, count in shown)), (_NOT_STATED, not_stated)]
    return [*shown, *((label, count) for label, count in rest if count)]


def _labels(batches: Batches, column: str) -> Iterator[Counter[str | None]]:
    """Those of each batch's kept pairs. None is for a pair that states no licence."""
    for batch in batches(["kept", column]):
        values, labels = batch[column].filter(batch["kept"]), Counter[str | None]()
        try:
            values, counts = pc.value_counts(values).flatten()
        except pa.ArrowNotImplementedError:  # lists, for one
            counts = pa.repeat(1, len(values))
        for value, count in zip(to_values(values), counts.to_pylist(), strict=True):
            labels[_label(as_text(value))] += count
        yield labels


@lru_cache
def _label(value: str | None) -> str | None:
    if (text := (value or "").strip()).lower() in _SAYS_NOTHING:
        return None
    is_link = text.startswith(("http://", "https://", "creativecommons.org/"))
    return str(shortened(text if is_link else public_name(text), _MOST_CHARACTERS))

"""Allowed and refused values and patterns."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.stages.metadata.texts import Texts, column_texts

_SHOWN_CHARS = 80


def judge(judgement: Judgement) -> None:
    options = judgement.recipe.metadata
    rules: list[tuple[Mapping[str, Any], Callable[..., np.ndarray], Callable[..., None], str, str]] = [
        (options.allow, _is_in, require, "value_not_allowed", "which is not an allowed value"),
        (options.refuse, _is_in, forbid, "value_refused", "which is a refused value"),
        (options.allow_pattern, _matches, require, "pattern_not_found", "which lacks the pattern that it must have"),
        (options.refuse_pattern, _matches, forbid, "pattern_refused", "which has the refused pattern"),
    ]
    for columns, test, apply, reason, why in rules:
        for name, given in columns.items():
            if given:
                texts = column_texts(judgement.sheet, name)
                apply(judgement, name, texts, test(name, texts, given), reason, _stated(name, texts, why))


def require(
    judgement: Judgement, name: str, texts: Texts, marked: np.ndarray, reason: str, detail: Callable[[int], str]
) -> None:
    """Drop the rows that have no marked value. `detail` is given a value's place."""
    failed = ~texts.any(marked)
    judgement.drop("missing_value", failed & texts.missing, f"{name} has no value, and only some are allowed.")
    judgement.drop(reason, failed, lambda row: detail(texts.place(row)))


def forbid(
    judgement: Judgement, name: str, texts: Texts, marked: np.ndarray, reason: str, detail: Callable[[int], str]
) -> None:
    """Drop the rows that have a marked value."""
    failed, missing = texts.any(marked), texts.missing
    judgement.drop("missing_value", failed & missing, f"{name} has no value, which is refused.")
    judgement.drop(reason, failed, lambda row: detail(texts.place(row, marked)))
    if unjudged := int((missing & ~failed & judgement.reached["metadata"]).sum()):
        judgement.unscored.setdefault(name, unjudged)


def _is_in(name: str, texts: Texts, listed: list[str]) -> np.ndarray:
    def comparable(values: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
        # Keys are often Base64, where case matters. And pandas writes 2 as 2.0 in a column with gaps.
        if name.lower() == "key":
            return values
        return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(values, "NFC")), r"^(-?\d+)\.0+$", r"\1")

    wanted = pa.array([value.strip() for value in listed], pa.string())
    return np.asarray(pc.is_in(comparable(texts.values), comparable(wanted)))


def _matches(_name: str, texts: Texts, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts.values, pattern))


def _stated(name: str, texts: Texts, why: str) -> Callable[[int], str]:
    def detail(place: int) -> str:
        value = texts.values[place].as_py()
        return f"{name} is '{value[:_SHOWN_CHARS]}{'...' * (len(value) > _SHOWN_CHARS)}', {why}."

    return detail

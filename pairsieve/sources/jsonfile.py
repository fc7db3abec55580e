"""Manifests in JSON Lines, or as one JSON array or object."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import orjson

from pairsieve.errors import BadRow, InvalidInput
from pairsieve.guards.limits import Limits
from pairsieve.sources.documents import coco_rows, column_rows
from pairsieve.sources.extras import to_columns
from pairsieve.sources.files import File, decoded, extension, read_head, unpacked
from pairsieve.sources.tables import ManifestRows, in_batches

Record = dict[str, Any] | BadRow

_SPANS_LINES = re.compile(rb"\s*(\[\s*[{\]]|\{\s*\n\s*\")")
_BETWEEN = re.compile(r"[\s,]*")


def row_limit(limits: Limits) -> int:
    """Room for the largest image in base64, and as much again as a long caption takes."""
    return limits.image_bytes * 4 // 3 + 12 * limits.caption_chars


def row_too_long(where: str, limit: int) -> BadRow:
    return BadRow("row_too_long", f"{where} is longer than the limit of {limit:,} bytes.")


def parse(text: bytes | str) -> Any:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        try:
            return _parse_slowly(text)
        except (ValueError, RecursionError):
            raise ValueError(error.msg) from None
    return unrounded(value, text)


def unrounded(value: Any, text: bytes | str) -> Any:
    """What orjson made of `text`, but with an integer past 64 bits as its digits, where orjson makes a float of it."""
    if _may_be_rounded(value):
        with suppress(ValueError, RecursionError):
            return _parse_slowly(text)
    return value


def _may_be_rounded(value: Any) -> bool:
    items = [value]
    for item in items:
        if (kind := type(item)) is float and abs(item) >= 2.0**63:
            return True
        if kind is dict or kind is list:
            items += item.values() if kind is dict else item
    return False


def _parse_slowly(text: bytes | str) -> Any:
    """Python and pandas write a missing number as NaN, which is not JSON."""
    return orjson.loads(json.dumps(json.loads(text, parse_constant=lambda _: None, parse_int=_whole_number)))


def _whole_number(digits: str) -> int | str:
    return int(digits) if -(2**63) <= int(digits) < 2**64 else digits


def read_json(file: File, limits: Limits, can_find_images: bool) -> Iterator[ManifestRows]:
    spans_lines = _SPANS_LINES.match(read_head(file, limits, 4096).removeprefix(codecs.BOM_UTF8))
    limit = max(row_limit(limits), limits.json_bytes if extension(file.name) == "json" else 0)  # it may be one object
    known: dict[str, None] = {}
    with unpacked(file, limits) as stream:
        found = (_elements if spans_lines else _lines)(decoded(stream), file.name, limit)
        first = list(islice(found, 2))
        if len(first) == 1 and (rows := _rows_within(first[0][0], file.name, can_find_images)):
            first = [(row, first[0][1] // len(rows)) for row in rows]
        for records in in_batches(chain(first, found)):
            problems = {index: record for index, record in enumerate(records) if isinstance(record, BadRow)}
            objects = [{} if isinstance(record, BadRow) else record for record in records]
            yield ManifestRows(len(records), to_columns(objects, known), problems)


def _rows_within(document: Record, name: str, can_find_images: bool) -> list[dict[str, Any]] | None:
    if isinstance(document, BadRow):
        return None
    if (rows := coco_rows(document)) and not can_find_images:
        raise InvalidInput(
            f"{name} holds COCO captions, which do not say where the images are. Name the folder that holds both it "
            "and the images, or download them with --image-col coco_url.",
            "source",
        )
    return rows or column_rows(document)


def _record(text: str, line: int, name: str) -> Record:
    try:
        value = parse(text)
    except ValueError as error:
        return BadRow("invalid_json", f"Line {line} of {name} is not valid UTF-8 JSON: {error}.")
    return value if type(value) is dict else BadRow("invalid_json", f"Line {line} of {name} is not a JSON object.")


def _lines(text: IO[str], name: str, limit: int) -> Iterator[tuple[Record, int]]:
    lines = iter(partial(text.readline, limit), "")
    for number, line in enumerate(lines, 1):
        if len(line) == limit and not line.endswith("\n"):
            next((rest for rest in lines if rest.endswith("\n")), None)
            yield row_too_long(f"Line {number} of {name}", limit), 0
        elif line := line.removeprefix("\ufeff").strip():
            yield _record(line, number, name), len(line)


def _elements(text: IO[str], name: str, limit: int) -> Iterator[tuple[Record, int]]:
    """The values of an array, or indented objects one after another, read through a moving window."""
    find_end = json.JSONDecoder(parse_int=str, strict=False).raw_decode
    window, done, line, in_array = "", 0, 1, False
    while True:
        start = end = _BETWEEN.match(window, done).end()  # type: ignore[union-attr]
        line += window.count("\n", done, start)
        if window.startswith("]" if in_array else "[", start):
            done, in_array = start + 1, not in_array
            continue
        try:
            end, cause = find_end(window, start)[1], "the file ends early"
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply") if start < len(window) else "the closing ] is missing"
        if end in (start, len(window)):  # the value may go on past the window
            pending = len(window) - start
            if pending < limit and (more := text.read(max(1 << 18, pending))):
                window, done = window[start:] + more, 0
                continue
            if not (pending or in_array):
                return
            if end == start:
                problem = f"{name} is truncated or is not valid JSON, in the value that starts on line {line}: {cause}."
                raise InvalidInput(
                    f"{problem} Repair it, or use JSON Lines, where a bad row costs only itself.", "source"
                )
        yield _record(window[start:end], line, name), end - start
        done, line = end, line + window.count("\n", start, end)

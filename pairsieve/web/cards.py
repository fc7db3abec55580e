"""Verdicts with their pictures. Every picture on any page comes through here, and no unsafe one or bare face does."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.search.verdict_file import VerdictFile
from pairsieve.schema.records import to_records
from pairsieve.schema.removal import REMOVED, REMOVED_STAGE
from pairsieve.schema.report import Report
from pairsieve.schema.verdict import VERDICT_SCHEMA, verdict_schema
from pairsieve.storage.row_reader import RowReader
from pairsieve.web.originals import held_originals, own_originals

Card = dict[str, Any]
WITHHELD = {
    "removed": "The image was taken down.",
    "unsafe": "The image was flagged as unsafe, so it is not shown.",
    "unopened": "The job did not open an image for this pair.",
    "unscreened": "The pair was dropped before its image could be screened. report.show_unscreened=true shows it.",
    "unsearched": "The pair was dropped before its faces were known, so its image is not shown.",
}
# An older job has fewer columns.
_BLANK = dict.fromkeys([*VERDICT_SCHEMA.names, "original"])


def read_verdicts(ledger: Ledger, report: Report, rows: np.ndarray, columns: list[str]) -> pa.Table:
    """`rows` ascend. Only their row groups are read."""
    reader, schema = RowReader([(ledger.out, "verdicts.parquet", report.input)]), verdict_schema(ledger.spec.recipe)
    # An older job lacks some, and its input may have a column of such a name.
    file = VerdictFile(ledger)
    table = reader.read(rows, pa.schema(schema.field(name) for name in columns if name in file))
    return RowReader.of(table).read(np.arange(len(rows)), pa.schema(map(schema.field, columns)))


def cards(ledger: Ledger, report: Report, verdicts: pa.Table) -> list[Card]:
    """Each verdict, in any order, with these over any such columns:

    `picture` is base64 or None, and `withheld` then says by which rule. `page` is the address of the pair's page.
    `original` is, for a copy, the card of the pair that stayed.
    """
    pairs = [_BLANK | pair | {"original": None} for pair in to_records(verdicts)]
    own = [(copy, _BLANK | original) for copy, original in own_originals(ledger, pairs)]
    _add_pictures(ledger, report, [*pairs, *(original for _, original in own)])
    for copy, original in own:
        copy["original"] = original
    for copy, original in held_originals(ledger, pairs):
        picture = _held_picture(ledger, copy, original.pop("thumbnail"))
        copy["original"] = _BLANK | original | picture
    return pairs


def _add_pictures(ledger: Ledger, report: Report, pairs: list[Card]) -> None:
    must_be_screened = report.recipe["safety"]["enabled"] and not report.recipe["report"]["show_unscreened"]
    for pair, is_unsafe in zip(pairs, _are_unsafe(ledger, report, pairs), strict=True):
        rules = {
            "removed": (pair["stage"], pair["reason"]) == (REMOVED_STAGE, REMOVED),
            "unsafe": is_unsafe,
            # A revision's ledger still has the pictures of rows that an NSFW column now stops. They have no size.
            "unopened": pair["width"] is None,
            "unscreened": must_be_screened and pair["safety_score"] is None,
        }
        pair["withheld"] = next((rule for rule, holds in rules.items() if holds), None)
        pair["page"] = f"/jobs/{report.job}/pairs/{pair['row']}"
    rows = np.unique(np.array([pair["row"] for pair in pairs if not pair["withheld"]], int))
    jpegs = dict(zip(rows.tolist(), _thumbnails(ledger, rows), strict=True))
    for pair in pairs:
        pair["picture"] = _base64(jpegs.get(pair["row"]))
        if not pair["picture"] and ledger.spec.recipe.faces.enabled:
            pair["withheld"] = pair["withheld"] or "unsearched"


def _held_picture(ledger: Ledger, copy: Card, jpeg: bytes | None) -> Card:
    """A collection knows neither scores nor faces, so its picture is shown only beside a copy that has none to hide."""
    has_faces = ledger.spec.recipe.faces.enabled and copy["faces"] != 0
    withheld = copy["withheld"] or ("unsearched" if has_faces else None)
    return {"withheld": withheld, "picture": None if withheld else _base64(jpeg), "page": None}


def _base64(jpeg: bytes | None) -> str | None:
    return base64.b64encode(jpeg).decode() if jpeg else None


def _thumbnails(ledger: Ledger, rows: np.ndarray) -> list[bytes | None]:
    """With the faces stage on, the plain one only of an image that is known to have no face."""
    reader = RowReader(ledger.parts() if len(rows) else [])
    if not ledger.spec.recipe.faces.enabled:
        return list(reader.column(rows, "thumbnail", pa.binary()).to_pylist())
    table = reader.read(
        rows, pa.schema({"faces": pa.int64(), "thumbnail": pa.binary(), "blurred_thumbnail": pa.binary()})
    )
    return list(pc.if_else(pc.equal(table["faces"], 0), table["thumbnail"], table["blurred_thumbnail"]).to_pylist())


def _are_unsafe(ledger: Ledger, report: Report, pairs: list[Card]) -> list[bool]:
    """Over the limit, whichever stage dropped it; or a copy of such an image, which may have no score of its own."""
    unsafe, options = np.zeros(len(pairs), bool), report.recipe["safety"]
    if options["enabled"]:
        limit = report.cutoffs.get("safety", options["max_score"])
        hashes = {name: pa.array([pair[name] for pair in pairs], pa.string()) for name in ("sha256", "phash")}
        for flagged in _over_the_limit(ledger, limit, list(hashes)):
            for name, ours in hashes.items():
                unsafe |= np.asarray(pc.is_in(ours, flagged[name], skip_nulls=True))
    if kept := [place for place, pair in enumerate(pairs) if pair["decision"] == "keep"]:  # and so opened
        file, limits = VerdictFile(ledger), ledger.spec.recipe.metadata.nsfw_limits
        if names := [name for name in file.numeric if name.lower() in limits]:
            page = file.page(np.array([pairs[place]["row"] for place in kept]))
            for name in names:
                unsafe[kept] |= page[name].cast(pa.float64()).to_numpy() >= limits[name.lower()]
    return list(unsafe.tolist())


def _over_the_limit(ledger: Ledger, limit: float, columns: list[str]) -> Iterator[pa.Table]:
    """Of a row group without such a row, only the scores are read."""
    with ledger.out.parquet("verdicts.parquet") as parquet:
        for group in range(parquet.num_row_groups):
            scores = parquet.read_row_group(group, ["safety_score"], use_threads=False)["safety_score"]
            if pc.any(is_over := pc.invert(pc.less_equal(scores, limit))).as_py():
                yield parquet.read_row_group(group, columns, use_threads=False).filter(is_over)

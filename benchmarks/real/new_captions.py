"""How many uncaptioned images get a new caption, and what those captions claim."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from benchmarks.real.figures import Figure
from benchmarks.real.sets import Row, curate
from benchmarks.real.sheets import write_sheets

# This shares nothing with the product's own check. With no original caption, whatever it finds is unsupported.
_CLAIM = re.compile(
    r"(?<=[^.!?] )(?!TV|T-shirt)[A-Z]|\d(?!D\b)|[\"“”]|(?<!\w)'\w|(?i:\b(?:called|named|titled|says|saying|that reads|"
    r"two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred)\b)"
)


def new_captions(sets: dict[str, list[Row]], each: int, out: Path, settings: Sequence[str]) -> Iterator[Figure]:
    """`each` images of every set go in without their captions. A copy or a damaged one is not there to be rescued."""
    drawn = [row for rows in sets.values() for row in Random(1).sample(rows, min(each, len(rows)))]
    verdicts = curate([{"key": row["key"], "image": row["image"]} for row in drawn], out / "run", settings)
    kept, refused = ([one for one in verdicts if one["stage"] == stage] for stage in (None, "recaption"))
    write_sheets([(one["image"], f"{one['key']}: {one['text']}") for one in kept], out / "captions")
    write_sheets([(one["image"], f"{one['synthetic_caption']} [{one['detail']}]") for one in refused], out / "refused")

    judged = [*kept, *refused]
    yield Figure("uncaptioned photos rescued", ">= 85%", [one["kept"] for one in judged if one["kind"] == "photo"])
    yield Figure("uncaptioned images of all kinds rescued", "", [one["kept"] for one in judged])
    claims = [bool(_CLAIM.search(one["text"])) for one in kept]
    yield Figure("new captions with a name, quotation or number", "<= 2%", claims)

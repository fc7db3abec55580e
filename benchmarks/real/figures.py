"""The rows of the table. Each function curates something, writes its contact sheets and yields its figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.lookalikes import write_lookalikes
from benchmarks.real.others import other_verdicts
from benchmarks.real.sets import Row, curate, embeddings, only, run
from benchmarks.real.sheets import write_sheets

_JUDGING_STAGES = ("caption", "language", "aesthetic", "clip")


@dataclass(frozen=True)
class Figure:
    what: str
    target: str
    ours: Sequence[bool]  # for each case, whether it counts
    others: dict[str, np.ndarray] = field(default_factory=dict)


def good_pairs(sets: dict[str, list[Row]], out: Path, settings: Sequence[str]) -> Iterator[Figure]:
    """Each image goes in twice, the second time under another pair's caption, and is embedded once.

    A revision then leaves those out and looks for copies among the rest.
    """
    rows = [row for rows in sets.values() for pair in zip(rows, _swapped(rows), strict=True) for row in pair]
    judged = curate(rows, out / "pairs", [*settings, "recaption.enabled=false", "dedup.enabled=false"])
    true_pairs_only = ["dedup.enabled=true", "metadata.limits.swapped=1"]
    final = run("revise", out / "pairs", rows, out / "copies", true_pairs_only)[::2]
    copies, damaged = other_verdicts(rows[::2], embeddings(out / "pairs", judged[::2]))
    _write_sheets(final, out)

    lost = np.array([verdict["stage"] in _JUDGING_STAGES for verdict in final])
    yield Figure("good pairs lost to caption, language, aesthetic and clip", "<= 2%", lost, {"cleanvision": damaged})
    for name in sets:
        among = np.array([verdict["set"] == name for verdict in final])
        yield Figure(f"the same in {name}", "<= 4%", lost[among], {"cleanvision": damaged[among]})
    for name in sets:
        wrong = [one for one in judged[1::2] if one["set"] == name and one["clip_score"] is not None]
        yield Figure(f"captions swapped within {name}, caught", ">= 97% in a crawl", [not one["kept"] for one in wrong])
    flagged = [one["stage"] == "aesthetic" for one in final if one["sha256"]]
    yield Figure("images called damaged", "< 0.1%, or 80% rightly", flagged, {"cleanvision": damaged})
    yield Figure("images dropped as copies", "all rightly", [one["stage"] == "dedup" for one in final], copies)


def look_alikes(sets: dict[str, list[Row]], count: int, out: Path, settings: Sequence[str]) -> Iterator[Figure]:
    """Only `dedup` runs, so that no other stage spares it a pair."""
    sources = [(Path(row["image"]), row["caption"]) for rows in sets.values() for row in rows]
    rows = [row | {"image": str(out / row["image"])} for row in write_lookalikes(sources, count, 0, out)]
    verdicts = curate(rows, out / "run", [*settings, *only("dedup"), "dedup.use_embeddings=true"])
    copies, _ = other_verdicts(rows, embeddings(out / "run", verdicts))
    _write_sheets(verdicts, out)

    def by_pair(merged: Sequence[bool]) -> np.ndarray:
        return np.reshape(merged, (-1, 2)).any(1)

    ours = by_pair([verdict["stage"] == "dedup" for verdict in verdicts])
    yield Figure("made look-alikes merged", "<= 0.25%", ours, {tool: by_pair(found) for tool, found in copies.items()})


def _swapped(rows: list[Row]) -> list[Row]:
    """Each under a caption drawn from the same set, other than its own."""
    rng, captions = Random(0), sorted({row["caption"] for row in rows})
    drawn = (rng.sample(captions, min(2, len(captions))) for _ in rows)
    return [
        row | {"key": f"{row['key']} swapped", "caption": two[two[0] == row["caption"]], "swapped": 1}
        for row, two in zip(rows, drawn, strict=True)
    ]


def _write_sheets(verdicts: list[Row], out: Path) -> None:
    by_key = {verdict["key"]: verdict for verdict in verdicts}

    def cell(verdict: Row) -> tuple[str, str]:
        told = f'{verdict["key"]} ({verdict["kind"]}) {verdict["reason"] or "kept"}: "{verdict["caption"]}"'
        return verdict["image"], f"{told} {verdict['detail'] or ''}"

    dropped = [verdict for verdict in verdicts if not verdict["kept"]]
    write_sheets([cell(one) for one in dropped if not one["duplicate_of"]], out / "drops")
    merged = [each for one in dropped if one["duplicate_of"] for each in (by_key[one["duplicate_of"]], one)]
    write_sheets(list(map(cell, merged)), out / "merges")

"""How many uncaptioned images get a new caption, and what those captions claim.

    python -m benchmarks.new_captions MANIFEST... --out DIR [--half second] [--count N] [--set STAGE.OPTION=VALUE]

It strips the manifests' captions and curates the images with the default recipe, `size` off. Whether a caption is
true takes a look: DIR/captions-*.png show every new caption under its image, and DIR/refused-*.png the others.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from PIL import Image, ImageDraw, ImageFont, ImageOps

Verdict = dict[str, Any]

# This shares nothing with the product's own check. With no original caption, whatever it finds is unsupported.
_CLAIM = re.compile(
    r"(?<=[^.!?] )(?!TV|T-shirt)[A-Z]|\d(?!D\b)|[\"“”]|(?<!\w)'\w|(?i:\b(?:called|named|titled|says|saying|that reads|"
    r"two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred)\b)"
)
_SIDE, _COLUMNS, _ROWS, _LINES, _LINE_HEIGHT = 256, 5, 3, 5, 16


@dataclass(frozen=True)
class Share:
    what: str
    count: int
    total: int
    target: str = ""

    def __str__(self) -> str:
        share = f"{self.count / self.total:.1%} ({self.count} of {self.total})" if self.total else "none to judge"
        return f"| {self.what} | {share} | {self.target} |"


def measure(
    manifests: Sequence[Path], out: Path, half: str = "both", count: int | None = None, settings: Sequence[str] = ()
) -> list[Share]:
    """Curates `count` images of each manifest into `out`, writes the contact sheets there, and gives the figures."""
    out.mkdir(parents=True, exist_ok=True)
    rows = [row for manifest in manifests for row in _stripped(manifest, half, count)]
    (out / "manifest.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    command = [str(Path(sys.executable).with_name("pairsieve")), "curate", str(out / "manifest.jsonl")]
    changes = [f"--set={setting}" for setting in ("size.enabled=false", "export.format=none", *settings)]
    subprocess.run([*command, "--out", str(out / "run"), *changes], check=True, stdout=sys.stderr)
    verdicts = pq.read_table(out / "run/verdicts.parquet").to_pylist()
    for name, stage in {"captions": None, "refused": "recaption"}.items():
        shown = [(rows[one["row"]]["image"], one) for one in verdicts if one["stage"] == stage]
        _write_sheets([(image, f"{one['key']}: {_told(one)}") for image, one in shown], out / name)
    return shares(verdicts)


def shares(verdicts: list[Verdict]) -> list[Share]:
    """Of the images that reach the recaption stage: a copy or a damaged one is not there to be rescued."""
    judged = [one for one in verdicts if one["stage"] in (None, "recaption")]
    photos = [one for one in judged if one.get("kind") == "photo"]
    texts = [one["text"] for one in judged if one["kept"]]
    claiming = [text for text in texts if _CLAIM.search(text)]
    return [
        Share("uncaptioned images rescued", len(texts), len(judged)),
        Share("uncaptioned photos rescued", sum(one["kept"] for one in photos), len(photos), ">= 85%"),
        Share("new captions with a name, quotation or number", len(claiming), len(texts), "<= 2%"),
    ]


def _stripped(manifest: Path, half: str, count: int | None) -> list[dict[str, str]]:
    rows = list(enumerate(map(json.loads, manifest.read_text().splitlines())))
    rows = {"first": rows[: len(rows) // 2], "second": rows[len(rows) // 2 :], "both": rows}[half]
    return [
        {
            "key": f"{manifest.parent.name}-{row.get('key', at)}",
            "image": str((manifest.parent / row["image"]).resolve()),
        }
        for at, row in sorted(random.Random(0).sample(rows, min(count or len(rows), len(rows))))
    ]


def _told(verdict: Verdict) -> str:
    return str(verdict["text"] or f"{verdict['synthetic_caption'] or ''} [{verdict['detail']}]")


def _write_sheets(pairs: list[tuple[str, str]], stem: Path) -> None:
    font, height = ImageFont.load_default(_LINE_HEIGHT - 2), _SIDE + _LINES * _LINE_HEIGHT
    for start in range(0, len(pairs), _COLUMNS * _ROWS):
        sheet = Image.new("RGB", (_COLUMNS * _SIDE, _ROWS * height), "lightgrey")
        for at, (file, text) in enumerate(islice(pairs, start, start + _COLUMNS * _ROWS)):
            left, top = at % _COLUMNS * _SIDE, at // _COLUMNS * height
            with Image.open(file) as image:
                sheet.paste(ImageOps.contain(image.convert("RGB"), (_SIDE - 4, _SIDE)), (left, top))
            lines = "\n".join(textwrap.wrap(text, 36, max_lines=_LINES))
            ImageDraw.Draw(sheet).multiline_text((left, top + _SIDE), lines, "black", font, spacing=1)
        sheet.save(f"{stem}-{start // (_COLUMNS * _ROWS):03d}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifests", type=Path, nargs="+", help="JSON lines whose `image` is a path")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--half", choices=["first", "second", "both"], default="both", help="of each manifest")
    parser.add_argument("--count", type=int, help="images to draw from each manifest")
    parser.add_argument("--set", action="append", default=[], metavar="STAGE.OPTION=VALUE")
    args = parser.parse_args()
    figures = measure(args.manifests, args.out, args.half, args.count, args.set)
    print("| | measured | target |", "| --- | --- | --- |", *figures, sep="\n")


if __name__ == "__main__":
    main()

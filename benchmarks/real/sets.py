"""Manifests of good pairs as sets of rows, and pairsieve's verdicts on rows."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.recipe import STAGE_NAMES
from pairsieve.schema.rows import Columns
from pairsieve.sources import open_source
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader

Row = dict[str, Any]
HALVES = ("first", "second", "both")
# Size limits are a choice and no error, and the images need not be written again.
_ALWAYS = ("size.enabled=false", "export.format=none")


def read_set(manifest: Path, half: str = "both") -> list[Row]:
    """Each row's `set`, `key`, `image` (an absolute path) and `caption`."""
    name = manifest.resolve().parent.name if manifest.stem == "manifest" else manifest.stem
    source = open_source(str(manifest), Columns(), Access(), Limits())
    given = [row for table in source.tables() for row in table.to_pylist()]
    if not all(row["uri"] and row["offset"] is None and Path(row["uri"]).is_file() for row in given):
        sys.exit(f"Every row of {manifest} must name an image file on this machine.")
    rows = [
        {"set": name, "key": f"{name}/{row['key'] or at}", "image": row["uri"], "caption": row["raw_caption"] or ""}
        for at, row in enumerate(given)
    ]
    return {"first": rows[: len(rows) // 2], "second": rows[len(rows) // 2 :], "both": rows}[half]


def curate(rows: Sequence[Row], out: Path, settings: Sequence[str]) -> list[Row]:
    """The verdicts of the default recipe, in the rows' order. A run that is in `out` already is resumed."""
    manifest, text = out.with_suffix(".jsonl"), "".join(f"{json.dumps(row)}\n" for row in rows)
    out.parent.mkdir(parents=True, exist_ok=True)
    if not manifest.exists() or manifest.read_text() != text:
        manifest.write_text(text)
    return run("curate", manifest, rows, out, [*_ALWAYS, *settings])


def run(command: str, source: Path, rows: Sequence[Row], out: Path, settings: Sequence[str]) -> list[Row]:
    """A verdict names an image from its manifest's folder, so each gets its row's absolute path back."""
    program = Path(sys.executable).with_name("pairsieve")
    changes = [f"--set={setting}" for setting in settings]
    subprocess.run([program, command, source, "--out", out, *changes], check=True, stdout=sys.stderr)
    verdicts = pq.read_table(out / "verdicts.parquet").to_pylist()
    return [verdict | {"image": row["image"]} for verdict, row in zip(verdicts, rows, strict=True)]


def embeddings(out: Path, verdicts: Sequence[Row]) -> np.ndarray:
    """From a run's ledger; zeros for a row that was dropped before it got one."""
    rows = np.array([verdict["row"] for verdict in verdicts])
    return (
        RowReader(Ledger(Folder(str(out.resolve()))).parts()).matrix(rows, "embedding", np.float16).astype(np.float32)
    )


def only(*stages: str) -> list[str]:
    """Settings that turn off every other stage that judges."""
    return [f"{name}.enabled={name in stages}" for name in STAGE_NAMES if name not in ("read", "load", "size")]


def add_set_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifests", type=Path, nargs="+", help="each is one set, whose images are local files")
    parser.add_argument("--out", type=Path, required=True, help="a new folder, or an interrupted run's")
    parser.add_argument("--half", choices=HALVES, default="both", help="of each manifest")

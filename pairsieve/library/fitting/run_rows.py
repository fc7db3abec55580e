"""Labels for the pairs of a finished run, which has their images and most of their embeddings."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.errors import BadRow, InvalidInput
from pairsieve.jobs.image_refs import FILE_PLACE, ROW_PLACE, image_refs
from pairsieve.jobs.joining import comparable_keys, input_columns
from pairsieve.jobs.ledger import Ledger
from pairsieve.library.fitting.labels import cell_text, label_column
from pairsieve.library.fitting.rows import ImageInput, Wanted, seen
from pairsieve.schema.rows import AS_WRITTEN
from pairsieve.schema.verdict import verdict_schema
from pairsieve.sources.files import faults_of
from pairsieve.sources.keyed import key_column
from pairsieve.storage.row_reader import RowReader

_ROW_NUMBERS = re.compile(
    r"column_1|Unnamed: \d+|__index_level_\d+__"
)  # pandas' index; the first is a CSV's blank name


class RunRows:
    """A row is found by its `sha256`, which no spreadsheet rewrites, and else by its key."""

    def __init__(self, table: pa.Table, wanted: Wanted, run: Ledger) -> None:
        self.run, names = run, [name for name in table.column_names if not name.startswith(AS_WRITTEN)]
        key = key_column(names, run.spec.columns.key)
        if not key and "sha256" not in names:
            raise InvalidInput(f"Labels for a run need its column key or sha256. {seen(names)}")
        label, group = wanted.named_columns(names)
        ours = {key, group, "sha256", *verdict_schema(run.spec.recipe).names}
        self.column = label or _label_column(names, ours, wanted, run)
        self.texts, self.groups, hashes = (
            table[name].to_pylist() if name in names else [None] * len(table) for name in (self.column, group, "sha256")
        )
        self.texts, self.groups = ([cell_text(cell) for cell in cells] for cells in (self.texts, self.groups))
        by_hash = _by_hash(run, hashes)
        by_key = _by_key(run, table, key) if key and not all(hashes) else [None] * len(table)
        self.ids = [by_hash.get(one) if one else other for one, other in zip(hashes, by_key, strict=True)]

    def images(self, rows: Sequence[int]) -> Iterator[ImageInput]:
        ids = np.unique([one for row in rows if (one := self.ids[row]) is not None]).astype(int)
        read, measured = self.run.row_parts(), self.run.parts()
        places = (
            RowReader(read).read(ids, ROW_PLACE).to_pydict() | RowReader(measured).read(ids, FILE_PLACE).to_pydict()
        )
        refs = dict(zip(ids.tolist(), image_refs(self.run, places.__getitem__), strict=True))
        for row in rows:
            if (ref := refs.get(self.ids[row])) is None:
                yield BadRow("not_in_run", f"Row {row + 1} of the labels is no single pair of {self.run.out.uri}.")
            else:
                yield ref if ref[0] else BadRow("no_image", f"Row {row + 1} of the labels has no image in the run.")


def _label_column(names: list[str], ours: set[str | None], wanted: Wanted, run: Ledger) -> str:
    """A column that was added to the verdicts comes before those that the run's input had."""
    inputs = input_columns(run)
    others = [name for name in names if name not in ours and not _ROW_NUMBERS.fullmatch(name)]
    added = [name for name in others if name not in inputs]
    if usual := label_column(added, None, wanted.type):
        return usual
    usual = label_column(names, None, wanted.type)
    if len(choices := [usual, *added] if usual else added or others) != 1:
        raise InvalidInput(f"Name the column of labels with --label. {seen(choices or names)}")
    return choices[0]


def _by_hash(run: Ledger, hashes: Sequence[str | None]) -> dict[str | None, int]:
    """Of copies of one file, the one that went furthest."""
    verdicts = run.out.read_table("verdicts.parquet", ["row", "kept", "sha256"])
    asked = pa.array([one for one in hashes if isinstance(one, str)], pa.string())
    found = verdicts.filter(pc.is_in(verdicts["sha256"], asked)).sort_by("kept").to_pydict()
    return dict(zip(found["sha256"], found["row"], strict=True))


def _by_key(run: Ledger, table: pa.Table, key: str) -> list[int | None]:
    """A key that repeats in the run names no pair."""
    with faults_of("source"):
        ours, theirs, _ = comparable_keys(table[key].cast(pa.string()), key, run)
    first, from_end = (pc.index_in(theirs, keys, skip_nulls=True) for keys in (ours, ours[::-1]))
    return list(pc.if_else(pc.equal(pc.add(first, from_end), len(ours) - 1), first, None).to_pylist())

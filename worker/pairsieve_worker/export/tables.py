"""Verdicts and other tables as Parquet, JSON Lines and CSV."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from pairsieve.jobs.loose_files import caption_tables
from pairsieve.recipe.output import ExportOptions
from pairsieve.schema.records import to_json, to_records
from pairsieve.storage import csv_cells
from pairsieve.storage.batching import in_batches
from pairsieve.storage.folder import Folder, footer_with

ROW_GROUP = 20_000
_BATCH = 5_000


def write_verdicts(out: Folder, verdicts: Iterable[pa.Table], options: ExportOptions) -> None:
    """`verdicts` yields at least one table, and can be gone through several times."""
    schema = next(iter(verdicts)).schema.with_metadata(footer_with())
    with out.create("verdicts.parquet") as file, pq.ParquetWriter(file, schema) as writer:
        for group in in_batches(verdicts, ROW_GROUP):
            writer.write_table(group.combine_chunks())
    if "jsonl" in options.verdicts:
        with out.create("verdicts.jsonl") as file:
            for batch in (batch for table in verdicts for batch in table.to_batches(_BATCH)):
                file.writelines(to_json(record) + b"\n" for record in to_records(batch))
    if "csv" in options.verdicts:
        with out.create("verdicts.csv") as file:
            for number, table in enumerate(verdicts):
                csv_cells.write_csv(file, table, header=not number)
    if options.is_loose:
        _write_caption_tables(out, verdicts, options)


def _write_caption_tables(out: Folder, verdicts: Iterable[pa.Table], options: ExportOptions) -> None:
    with ExitStack() as stack:
        file_of = cache(lambda name: stack.enter_context(out.create(name)))
        for table in verdicts:
            for name, lines in caption_tables(table, options).items():
                file_of(name).writelines(lines)


def write_csv(out: Folder, name: str, table: pa.Table) -> None:
    with out.create(name) as file:
        csv_cells.write_csv(file, table)

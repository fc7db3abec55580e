"""Adds to a chunk's rows what the job's attached files say of them: joined columns, and listed hosts."""

from functools import cached_property

import pyarrow as pa

from pairsieve.jobs.joining import unpadded
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec, Join
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.stages.metadata.hosts import LISTED, listed_entries


class Attached:
    def __init__(self, spec: JobSpec, ledger: Ledger) -> None:
        self._spec, self._files = spec, ledger.files

    @property
    def fingerprint(self) -> str | None:
        spec = self._spec
        hosts = [spec.host_lists, spec.recipe.metadata.host_columns] if spec.host_lists else None
        return fingerprint_of([[join.file for join in spec.joins], hosts]) if spec.joins or hosts else None

    def added_to(self, rows: pa.Table) -> pa.Table:
        """In place of what an earlier job's files added."""
        sheet = Sheet(rows.drop_columns([name for name in rows.column_names if name.startswith(LISTED)]))
        for join, places, table in self._joins:
            keys = unpadded(rows["key"]) if join.ignores_padding else rows["key"]
            joined = table.take(pa.array(map(places.get, keys.to_pylist()), pa.int64()))
            sheet.set(dict(zip(joined.column_names, joined.columns, strict=True)))
        for option, hosts in self._host_lists.items():
            sheet.set({LISTED + option: listed_entries(sheet, self._spec.recipe.metadata.host_columns, hosts)})
        return sheet.table()

    @cached_property
    def _joins(self) -> list[tuple[Join, dict[str, int], pa.Table]]:
        tables = [(join, self._files.read_table(join.file).combine_chunks()) for join in self._spec.joins]
        return [
            (join, {key: place for place, key in enumerate(table["key"].to_pylist())}, table.drop_columns("key"))
            for join, table in tables
        ]

    @cached_property
    def _host_lists(self) -> dict[str, set[str]]:
        names = self._spec.host_lists.items()
        return {option: set(self._files.read_table(name)["host"].to_pylist()) for option, name in names}

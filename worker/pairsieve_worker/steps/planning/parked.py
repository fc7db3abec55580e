"""Tables that wait in scratch for their row numbers. Each keeps its own columns and types, which Parquet would not."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby

import pyarrow as pa

from pairsieve.sources.tables import MAX_BYTES, MAX_ROWS, in_batches
from pairsieve.storage.folder import Folder
from pairsieve_worker.steps.landmarks import Landmarks

_LANDMARKS = "landmarks.json"
_PACKED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def park(folder: Folder, name: str, tables: Iterable[pa.Table], landmarks: Callable[[], Landmarks]) -> None:
    """A zip of Arrow streams, each named by the count of rows up to its end. `landmarks` is called last."""
    rows = 0
    with folder.create(name) as file, zipfile.ZipFile(file, "w") as archive:
        for table in _merged(filter(len, tables)):
            rows, sink = rows + len(table), pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema, options=_PACKED) as stream:
                stream.write_table(table)
            archive.writestr(str(rows), sink.getvalue().to_pybytes())
        archive.writestr(_LANDMARKS, landmarks().model_dump_json())


def _merged(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Neighbours of one schema, since the rows of thousands of tiny files are handed on until they fill a chunk."""
    for _, alike in groupby(tables, lambda table: table.schema):
        for some in in_batches((table, table.nbytes + len(table) * MAX_BYTES // MAX_ROWS) for table in alike):
            yield pa.concat_tables(some).combine_chunks() if len(some) > 1 else some[0]


class Parked:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._ends = [int(name) for name in archive.namelist() if name != _LANDMARKS]
        self.rows = max(self._ends, default=0)
        self.landmarks = Landmarks.model_validate_json(archive.read(_LANDMARKS))

    def tables(self, skip: int = 0) -> Iterator[pa.Table]:
        for end in (end for end in self._ends if end > skip):
            table = pa.ipc.open_stream(self._archive.read(str(end))).read_all()
            yield table.slice(max(0, skip - (end - len(table))))


@contextmanager
def parked(folder: Folder, name: str) -> Iterator[Parked]:
    with folder.open(name) as file, zipfile.ZipFile(file) as archive:
        yield Parked(archive)

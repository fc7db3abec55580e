"""Manifests as Arrow streams, which is what Hugging Face's `save_to_disk` writes."""

from collections.abc import Iterator

import orjson
import pyarrow as pa

from pairsieve.errors import InvalidInput
from pairsieve.guards.limits import Limits
from pairsieve.sources.files import File, check_unpacked, damaged, read_head, unpacked
from pairsieve.sources.tables import MAX_BYTES, MAX_ROWS, ManifestRows

ARROW = b"\xff\xff\xff\xff"


def saved_tables(files: list[File], limits: Limits) -> list[File]:
    """The files that a state.json lists. The caches that `map` and `filter` leave beside them hold the same rows."""
    arrows, found = {file.name: file for file in files if file.name.endswith(".arrow")}, []
    for state in files if arrows else []:
        if f"/{state.name}".endswith("/state.json"):
            for name in _listed(state, limits):
                if (table := arrows.get(state.name.removesuffix("state.json") + name)) is None:
                    raise InvalidInput(
                        f"{state.name} lists {name}, which is missing. Copy the dataset again.", "source"
                    )
                found.append(table)
    return found


def _listed(state: File, limits: Limits) -> list[str]:
    try:
        return [str(entry["filename"]) for entry in orjson.loads(read_head(state, limits, 1 << 24))["_data_files"]]
    except (KeyError, TypeError):  # another program's state.json
        return []
    except ValueError as error:
        raise damaged(state.name, error) from error


def read_arrow(file: File, limits: Limits) -> Iterator[ManifestRows]:
    from pairsieve.sources.parquet import plain

    size = 0
    with unpacked(file, limits) as stream:
        try:
            for rows in pa.ipc.open_stream(stream):
                rows.validate(full=True)  # Arrow trusts the offsets in a stream
                check_unpacked(file.name, size := size + rows.nbytes, limits.unpacked_bytes)
                columns = dict(zip(rows.schema.names, map(plain, rows.columns), strict=True))
                yield from ManifestRows(len(rows), columns).split(
                    min(MAX_ROWS, MAX_BYTES * len(rows) // (rows.nbytes + 1) + 1)
                )
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):  # Arrow reports bad bytes as an OSError without a number
                raise
            raise damaged(file.name, error) from error

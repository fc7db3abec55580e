"""Pages of a job's verdicts.parquet."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.ledger import Ledger
from pairsieve.schema.verdict import VERDICT_SCHEMA, output_name
from pairsieve.storage.row_reader import RowReader

_FILE = "verdicts.parquet"


def read_page(ledger: Ledger, filters: dict[str, str | bool | None], offset: int, limit: int) -> tuple[pa.Table, int]:
    """Some verdicts whose columns equal `filters`, and how many there are. Only their row groups are read whole."""
    wanted = {name: value for name, value in filters.items() if value is not None}
    with ledger.out.parquet(_FILE) as parquet:
        matches = np.ones(parquet.metadata.num_rows, bool)
        for name, value in wanted.items():
            matches &= pc.equal(parquet.read([name])[name], value).fill_null(False).to_numpy()
        schema = parquet.schema_arrow
    rows = np.flatnonzero(matches)[offset : offset + limit]
    page = RowReader([(ledger.out, _FILE, len(matches))]).read(rows, schema)
    # In an older job, an input's column may have a name that has since become one of ours.
    own = page.column_names.index(VERDICT_SCHEMA.names[-1]) + 1
    ours, given = page.column_names[:own], page.column_names[own:]
    return page.rename_columns([*ours, *(output_name(name, given) for name in given)]), int(matches.sum())

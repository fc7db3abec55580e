"""The files that a job is given besides its source. It keeps a copy of each, so the originals may change or go."""

import hashlib
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from pairsieve.storage.folder import footer_with

ATTACHED = "attached"


@dataclass(frozen=True)
class Attachment:
    name: str  # inside the ledger, from a digest of `data`
    data: bytes

    @classmethod
    def of(cls, table: pa.Table) -> "Attachment":
        file = pa.BufferOutputStream()
        pq.write_table(table.combine_chunks().replace_schema_metadata(footer_with()), file)
        data = file.getvalue().to_pybytes()
        return cls(f"{ATTACHED}/{hashlib.sha256(data).hexdigest()[:32]}.parquet", data)

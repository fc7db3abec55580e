"""Messages name an upload as its sender did, never by where the service keeps it."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.storage.folder import Folder


def as_uploaded(text: str, data: Folder) -> str:
    """`text`, with each file in a ledger under the data directory called by its own name."""
    return re.sub(_ledgers(data), "", text)


def details_as_uploaded(verdicts: pa.Table, data: Folder) -> pa.Table:
    details = pc.replace_substring_regex(verdicts["detail"], _ledgers(data), "")
    return verdicts.set_column(verdicts.column_names.index("detail"), verdicts.field("detail"), details)


def _ledgers(data: Folder) -> str:
    """Of any job, since a revision has rows that its parent read. A store's own errors leave out the scheme."""
    scheme, colon, path = data.uri.rpartition("://")
    return f"(?:{re.escape(scheme + colon)})?{re.escape(path)}/(?:arriving|jobs)/[^/]+/ledger/(?:upload/)?"

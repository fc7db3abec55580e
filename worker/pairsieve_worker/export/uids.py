"""uids.npy: the kept pairs as a subset of a DataComp pool."""

from binascii import unhexlify

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.uids import UIDS, uid_column, usable_uids
from pairsieve.jobs.verdict_batches import BATCH_ROWS, stored_batches, stored_columns
from pairsieve.schema.report import Check
from pairsieve.storage.folder import Folder

# DataComp's resharder asserts this type, with the upper 64 bits first, and searches the file by bisection.
_UID = np.dtype("<u8,<u8")


def write_uids(out: Folder) -> Check:
    """Each uid once, since the resharder writes a sample as often as it is listed."""
    batches, name = stored_batches(out), uid_column(stored_columns(out))
    kept = sum(pc.sum(batch["kept"]).as_py() for batch in batches(["kept"]))
    # As bytes with the upper ones first, they sort in place.
    uids, usable = np.empty(kept, "S16"), 0
    for batch in batches(["kept", name]):
        for texts in usable_uids(batch[name].filter(batch["kept"])).cast(pa.binary(32)).chunks:
            digits = texts.buffers()[1].slice(32 * texts.offset, 32 * len(texts))
            uids[usable : usable + len(texts)] = np.frombuffer(unhexlify(digits), uids.dtype)
            usable += len(texts)
    uids[:usable].sort()
    listed = _drop_repeats(uids[:usable])
    with out.create(UIDS) as file:
        np.save(file, listed.view(">u8").byteswap(inplace=True).view(_UID), allow_pickle=False)
    message = f"{UIDS} lists {len(listed):,} uids."
    if lacking := kept - usable:
        message += f" It lacks {lacking:,} of the {kept:,} kept pairs, whose uid is not 32 hexadecimal digits."
    severity = "error" if lacking and not usable else "warning"
    return Check(name="uids", severity=severity, status="failed" if lacking else "passed", message=message)


def _drop_repeats(ascending: np.ndarray) -> np.ndarray:
    """In place, since a copy would double the memory."""
    count = min(1, len(ascending))
    for start in range(0, len(ascending), BATCH_ROWS):
        some = ascending[start : start + BATCH_ROWS + 1]
        new = some[1:][some[1:] != some[:-1]]
        ascending[count : count + len(new)] = new
        count += len(new)
    return ascending[:count]

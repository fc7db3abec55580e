"""Which rows of a measured chunk are loaded again. An image that has been downloaded is read from the ledger."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.spec import Terms
from pairsieve_worker.engine.sheet import Sheet

# The reasons that are no fault of the file, and the term that each depends on.
_DEPENDS_ON = {
    "opted_out": "honour_opt_outs",
    "file_too_large": "image_bytes",
    "too_many_pixels": "image_pixels",
    "decoder_hung": "decode_seconds",
    "path_not_allowed": "paths",
    "checksum_mismatch": "checksum",
}


def having_status(sheet: Sheet, statuses: set[str] | frozenset[str]) -> np.ndarray:
    return np.asarray(pc.is_in(sheet.column("load_status"), pa.array(sorted(statuses), pa.string())).to_numpy())


def is_downloaded(sheet: Sheet) -> np.ndarray:
    """A file that crashed the decoder has a place in the ledger, but no length."""
    return np.asarray(sheet.present("fetched") & sheet.present("file_bytes"))


def lacks_consent(sheet: Sheet, terms: Terms) -> np.ndarray:
    """Downloads that were made without regard to opt-outs, where those count now."""
    return np.asarray((sheet.numbers("ignored_opt_outs") > 0) & terms.honour_opt_outs)


def failed_and_worth_retrying(sheet: Sheet) -> np.ndarray:
    from pairsieve_worker.images.download.failures import RETRYABLE

    return having_status(sheet, RETRYABLE | {"download_failed", "not_found", "unreadable"})


def refused_by_a_limit(sheet: Sheet) -> np.ndarray:
    return having_status(sheet, {"file_too_large", "too_many_pixels", "decoder_hung"})


def under_other_terms(sheet: Sheet, then: Terms, now: Terms) -> np.ndarray:
    """The rows whose loading may end differently."""
    changed = {reason for reason, term in _DEPENDS_ON.items() if getattr(then, term) != getattr(now, term)}
    refused_now = (
        (sheet.numbers("file_bytes") > now.image_bytes)
        | (sheet.numbers("width") * sheet.numbers("height") > now.image_pixels)
        | sheet.equals("problem", "path_not_allowed")
        | lacks_consent(sheet, now)
        | (now.checksum not in (None, then.checksum))
    )
    needs_no_consent = is_downloaded(sheet) & sheet.failed_to_load() & (then.honour_opt_outs > now.honour_opt_outs)
    return np.asarray(
        having_status(sheet, changed) | (sheet.equals("load_status", "ok") & refused_now) | needs_no_consent
    )

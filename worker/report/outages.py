"""Tells an outage during a job from the dead links that any old crawl has."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from worker.download_failures import TRANSIENT

# Of the job's URLs: so many lost on hosts that had been answering is an outage.
_LARGE_SHARE = 0.1
# These speak for a whole host. A timeout or a 500 may be one URL's own, unless it hits so many in a row.
_HOST_IS_GONE = ["connection_failed", "dns_error", "http_429"]
_URLS_IN_A_ROW = 10
# With half of a crawl's hosts dead, so many in a row would come once in 10^15.
_HOSTS_IN_A_ROW = 50
_NO_ANSWER = ["connection_failed", "dns_error", "timeout"]
_REMEDY = "Fetch the rest with `pairsieve revise --retry-failed`."


def no_outage(verdicts: pa.Table) -> tuple[bool | None, str]:
    hosts, reasons, answered = _downloads(verdicts)
    if not len(reasons):
        return None, "No image was downloaded."
    codes, failed = hosts.indices.to_numpy(), _among(reasons, TRANSIENT)
    by_host, is_down = np.argsort(codes, kind="stable"), _among(reasons, _HOST_IS_GONE)
    runs = _runs(failed[by_host], codes[by_host])
    is_down[by_host] |= failed[by_host] & (np.bincount(runs)[runs] >= _URLS_IN_A_ROW)
    lost = codes[is_down & np.isin(codes, codes[answered])]
    if len(lost) >= _LARGE_SHARE * len(codes):
        worst, others = hosts.dictionary[np.bincount(lost).argmax()], len(np.unique(lost)) - 1
        who = f"{worst} and {others:,} more hosts" if others else worst
        return False, f"{who} went down during the job, with {len(lost):,} of its {len(codes):,} URLs. {_REMEDY}"
    silent = _among(reasons, _NO_ANSWER)
    run_and_host = np.unique(_runs(silent)[silent] * len(hosts.dictionary) + codes[silent])
    if (most := np.bincount(run_and_host // len(hosts.dictionary)).max(initial=0)) >= _HOSTS_IN_A_ROW:
        return False, f"{most:,} hosts in a row gave no answer: this machine seems to have lost its network. {_REMEDY}"
    return True, f"{failed.sum():,} of {len(codes):,} URLs failed in a way that may pass, with no sign of an outage."


def _downloads(verdicts: pa.Table) -> tuple[pa.DictionaryArray, pa.Array, np.ndarray]:
    """For each URL that was asked for: its host and port, why it failed, and whether the host had an answer to it."""
    failure = pc.if_else(pc.equal(verdicts["stage"], "load"), verdicts["reason"], None)
    is_final_status = pc.and_(pc.starts_with(failure, "http_"), pc.invert(pc.is_in(failure, pa.array(TRANSIENT))))
    answered = pc.or_kleene(verdicts["sha256"].is_valid(), is_final_status).fill_null(False)
    asked = pc.or_kleene(answered, pc.not_equal(failure, "download_failed"))
    table = pa.table({"url": verdicts["image"], "reason": failure, "answered": answered}).filter(asked)
    hosts = pc.struct_field(pc.extract_regex(table["url"], r"^https?://(?:[^/?#]*@)?(?P<host>[^/?#]+)"), "host")
    table = table.append_column("host", pc.utf8_lower(hosts)).filter(hosts.is_valid())
    names = table["host"].combine_chunks().dictionary_encode()
    return names, table["reason"].combine_chunks(), table["answered"].to_numpy()


def _among(reasons: pa.Array, some: list[str] | frozenset[str]) -> np.ndarray:
    return np.array(pc.is_in(reasons, pa.array(some)).to_numpy(zero_copy_only=False))


def _runs(*columns: np.ndarray) -> np.ndarray:
    """Numbers each stretch of rows in which no column changes."""
    changes = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.concatenate([[0], changes.cumsum()])

"""Tells an outage during a job from the dead links that any old crawl has."""

import errno
import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve_worker.images.download.failures import SILENT_HOST, TRANSIENT

# These speak for a whole host. A timeout or a 500 may be one URL's own, unless it hits so many in a row.
_HOST_IS_GONE = ["connection_failed", "dns_error", "http_429"]
_URLS_IN_A_ROW = 10
# With half of a crawl's hosts dead, so many in a row would come once in 10^15.
_HOSTS_IN_A_ROW = 50
_NO_ANSWER = ["connection_failed", "dns_error", "timeout"]
_REMEDY = "Fetch the rest with `pairsieve revise --retry-failed`."


def absent_folder(verdicts: pa.Table, most: float | None) -> str | None:
    """Says so if a large share of the images are missing from folders that gave none."""
    folders = pc.replace_substring_regex(verdicts["image"], "[^/]*$", "")
    loaded = folders.filter(verdicts["sha256"].is_valid())
    lost = folders.filter(
        pc.and_(pc.equal(verdicts["reason"], "not_found"), pc.invert(pc.is_in(folders, loaded.unique())))
    )
    if most is None or len(lost) < max(_URLS_IN_A_ROW, most * (len(lost) + len(loaded))):
        return None
    return f"{len(lost):,} images are in folders that have none, such as '{lost[0]}'. Is it mounted? {_REMEDY}"


def no_outage(verdicts: pa.Table, most: float | None) -> tuple[bool | None, str]:
    if most is None:
        return None, "The check is off (load.max_outage)."
    hosts, reasons, answered, refused = _downloads(verdicts)
    if not len(reasons):
        return None, "No image was downloaded."
    codes, failed = hosts.indices.to_numpy(), _among(reasons, TRANSIENT)
    by_host, is_down = np.argsort(codes, kind="stable"), _among(reasons, _HOST_IS_GONE)
    runs = _runs(failed[by_host], codes[by_host])
    is_down[by_host] |= failed[by_host] & (np.bincount(runs)[runs] >= _URLS_IN_A_ROW)
    lost = codes[is_down & np.isin(codes, codes[answered])]
    if len(lost) >= most * len(codes):
        worst, others = hosts.dictionary[np.bincount(lost).argmax()], len(np.unique(lost)) - 1
        who = f"{worst} and {others:,} more hosts" if others else worst
        return False, f"{who} went down during the job, with {len(lost):,} of its {len(codes):,} URLs. {_REMEDY}"
    # A refusal has crossed the network, and one dead site can have many names.
    silent = _among(reasons, _NO_ANSWER) & ~refused
    sites = pc.replace_substring_regex(hosts.dictionary, r".*\.([^.]+\.[a-z][^.]*)$", r"\1").dictionary_encode()
    run_and_site = np.unique(_runs(silent)[silent] * len(sites) + sites.indices.to_numpy()[codes[silent]])
    if (count := np.bincount(run_and_site // len(sites)).max(initial=0)) >= _HOSTS_IN_A_ROW:
        return False, f"{count:,} sites in a row gave no answer: this machine seems to have lost its network. {_REMEDY}"
    return True, f"{failed.sum():,} of {len(codes):,} URLs failed in a way that may pass, with no sign of an outage."


def _downloads(verdicts: pa.Table) -> tuple[pa.DictionaryArray, pa.Array, np.ndarray, np.ndarray]:
    """For each URL that was asked for: its host, why it failed, and whether it was answered, or refused."""
    failure = pc.if_else(pc.equal(verdicts["stage"], "load"), verdicts["reason"], None)
    is_final_status = pc.and_(pc.starts_with(failure, "http_"), pc.invert(pc.is_in(failure, pa.array(TRANSIENT))))
    answered = pc.or_kleene(verdicts["sha256"].is_valid(), is_final_status).fill_null(False)
    asked = pc.or_kleene(answered, pc.not_equal(failure, "download_failed"))
    table = pa.table(
        {"url": verdicts["image"], "reason": failure, "answered": answered, "detail": verdicts["detail"]}
    ).filter(asked)
    hosts = pc.struct_field(pc.extract_regex(table["url"], r"^https?://(?:[^/?#]*@)?(?P<host>[^/?#]+)"), "host")
    at_fault = pc.coalesce(pc.struct_field(pc.extract_regex(table["detail"], SILENT_HOST), "host"), hosts)
    at_fault = pc.replace_substring_regex(pc.utf8_lower(at_fault), ":(80|443)$", "")
    table = table.append_column("host", at_fault).filter(hosts.is_valid())
    refused = pc.match_substring(table["detail"], os.strerror(errno.ECONNREFUSED)).fill_null(False)
    names = table["host"].combine_chunks().dictionary_encode()
    return names, table["reason"].combine_chunks(), table["answered"].to_numpy(), refused.to_numpy()


def _among(reasons: pa.Array, some: list[str] | frozenset[str]) -> np.ndarray:
    return np.array(pc.is_in(reasons, pa.array(some)).to_numpy(zero_copy_only=False))


def _runs(*columns: np.ndarray) -> np.ndarray:
    """Numbers each stretch of rows in which no column changes."""
    changes = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.concatenate([[0], changes.cumsum()])

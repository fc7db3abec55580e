"""Tells an outage during a job from the dead links that any old crawl has."""

import errno
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.jobs.verdict_batches import Batches
from pairsieve_worker.images.download.failures import SILENT_HOST, TRANSIENT

# These speak for a whole host. A timeout or a 500 may be one URL's own, unless it hits so many in a row.
_HOST_IS_GONE = ["connection_failed", "dns_error", "http_429"]
URLS_IN_A_ROW = 10
# With half of a crawl's hosts dead, so many in a row would come once in 10^15.
_HOSTS_IN_A_ROW = 50
_NO_ANSWER = ["connection_failed", "dns_error", "timeout"]
REMEDY = "Fetch the rest with `pairsieve revise --retry-failed`."


class _Downloads(NamedTuple):
    """For each URL of a batch that was asked for."""

    hosts: pa.Array
    answered: np.ndarray
    failed: np.ndarray  # in a way that may pass
    host_is_gone: np.ndarray
    silent: np.ndarray


def no_outage(batches: Batches, most: float | None) -> tuple[bool | None, str]:
    if most is None:
        return None, "The check is off (load.max_outage)."
    urls, failed, failing, silence = 0, 0, set[str](), _Silence()
    for some in _downloads(batches):
        urls, failed = urls + len(some.hosts), failed + int(some.failed.sum())
        failing.update(some.hosts.filter(some.failed).unique().to_pylist())
        silence.add(some)
    if not urls:
        return None, "No image was downloaded."
    if failed >= most * urls:
        hosts, lost = _lost_by_host(batches, failing)
        if lost.sum() >= most * urls:
            worst, others = hosts[lost.argmax()], np.count_nonzero(lost) - 1
            who = f"{worst} and {others:,} more hosts" if others else worst
            return False, f"{who} went down during the job, with {lost.sum():,} of its {urls:,} URLs. {REMEDY}"
    if (count := silence.most_sites) >= _HOSTS_IN_A_ROW:
        return False, f"{count:,} sites in a row gave no answer: this machine seems to have lost its network. {REMEDY}"
    return True, f"{failed:,} of {urls:,} URLs failed in a way that may pass, with no sign of an outage."


class _Silence:
    """Counts the sites in each stretch of URLs that got no answer. One dead site can have many names."""

    def __init__(self) -> None:
        self.most_sites = 0
        self._open = set[str]()  # the sites of the stretch in which the last batch ended

    def add(self, some: _Downloads) -> None:
        stretches = np.cumsum(~some.silent)
        sites = pc.replace_substring_regex(some.hosts.filter(some.silent), r".*\.([^.]+\.[a-z][^.]*)$", r"\1")
        found = pa.table({"stretch": stretches[some.silent], "site": sites})
        found = found.group_by(["stretch", "site"], use_threads=False).aggregate([])
        stretch = found["stretch"].to_numpy()
        self._open.update(found["site"].filter(stretch == 0).to_pylist())
        self.most_sites = max(self.most_sites, len(self._open), int(np.bincount(stretch).max(initial=0)))
        if stretches[-1]:
            self._open = set(found["site"].filter(stretch == stretches[-1]).to_pylist())


def _lost_by_host(batches: Batches, failing: set[str]) -> tuple[list[str], np.ndarray]:
    """Those hosts in the order of their first URL, and how many URLs each lost by going down, if it ever answered."""
    numbers: dict[str, int] = {}
    has_answered, lost = np.zeros(len(failing), bool), np.zeros(len(failing), np.int64)
    # Of each host's failures since its last other result: how many, and how many of them do not yet count as lost.
    streak, in_doubt = np.zeros_like(lost), np.zeros_like(lost)
    for some in _downloads(batches):
        names = some.hosts.dictionary_encode()
        known = [numbers.setdefault(n, len(numbers)) if n in failing else -1 for n in names.dictionary.to_pylist()]
        codes = np.array(known)[names.indices.to_numpy()]
        by_host = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
        if not len(by_host):
            continue
        codes, failed, is_gone = codes[by_host], some.failed[by_host], some.host_is_gone[by_host]
        has_answered[codes[some.answered[by_host]]] = True
        np.add.at(lost, codes[is_gone], 1)
        # A run is a stretch of one host's URLs that all failed, or all did not.
        is_first = np.diff(codes, prepend=-1) != 0
        runs = np.flatnonzero(is_first | np.diff(failed, prepend=False))
        host, goes_on, is_last = codes[runs], is_first[runs] & failed[runs], np.roll(is_first[runs], -1)
        length = np.add.reduceat(failed, runs) + goes_on * streak[host]
        doubted = np.add.reduceat(failed & ~is_gone, runs) + goes_on * in_doubt[host]
        is_long = length >= URLS_IN_A_ROW
        np.add.at(lost, host[is_long], doubted[is_long])
        streak[host[is_last]], in_doubt[host[is_last]] = length[is_last], (doubted * ~is_long)[is_last]
    return list(numbers), lost * has_answered


def _downloads(batches: Batches) -> Iterator[_Downloads]:
    for batch in batches(["image", "stage", "reason", "detail", "sha256"]):
        failure = pc.if_else(pc.equal(batch["stage"], "load"), batch["reason"], None)
        is_final_status = pc.and_(pc.starts_with(failure, "http_"), pc.invert(pc.is_in(failure, pa.array(TRANSIENT))))
        answered = pc.or_kleene(batch["sha256"].is_valid(), is_final_status).fill_null(False)
        asked = pc.or_kleene(answered, pc.not_equal(failure, "download_failed"))
        table = pa.table({"url": batch["image"], "reason": failure, "answered": answered, "detail": batch["detail"]})
        table = table.filter(pc.and_(asked, pc.starts_with(batch["image"], "http")))
        hosts = pc.struct_field(pc.extract_regex(table["url"], r"^https?://(?:[^/?#]*@)?(?P<host>[^/?#]+)"), "host")
        at_fault = pc.coalesce(pc.struct_field(pc.extract_regex(table["detail"], SILENT_HOST), "host"), hosts)
        at_fault = pc.replace_substring_regex(pc.utf8_lower(at_fault), ":(80|443)$", "")
        if not len(table := table.append_column("host", at_fault).filter(hosts.is_valid())):
            continue
        # A refusal has crossed the network.
        refused = pc.match_substring(table["detail"], os.strerror(errno.ECONNREFUSED)).fill_null(False).to_numpy()
        yield _Downloads(
            hosts=table["host"].combine_chunks(),
            answered=table["answered"].to_numpy(),
            failed=_among(table["reason"], TRANSIENT),
            host_is_gone=_among(table["reason"], _HOST_IS_GONE),
            silent=_among(table["reason"], _NO_ANSWER) & ~refused,
        )


def _among(reasons: pa.ChunkedArray, some: list[str] | frozenset[str]) -> np.ndarray:
    return np.asarray(pc.is_in(reasons, pa.array(some)).to_numpy())

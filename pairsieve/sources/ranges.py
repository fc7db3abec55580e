"""Gathers images that lie near each other in one stored file, so that one request reads them all."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pairsieve.schema.rows import Ref

RUN_BYTES = 8 << 20
# Captions and dropped images lie between the wanted ones. Reading this much in vain takes about as long as a request.
_GAP_BYTES = 512 << 10


@dataclass
class Span:
    """Parts of one file in ascending order, or a whole file."""

    refs: list[Ref]
    start: int
    end: int

    @property
    def uri(self) -> str:
        return self.refs[0][0]


def is_stored(uri: str) -> bool:
    return "://" in uri and not uri.startswith("/")


def runs(refs: Iterable[Ref], max_bytes: int) -> Iterator[Span]:
    """In the order of `refs`. A run is longer than `RUN_BYTES` only where it is a single image."""
    run = None
    for ref in refs:
        uri, start, length = ref[0], ref[1] or 0, ref[2]
        end = start + (length or 0)
        joins = length is not None and length <= max_bytes and is_stored(uri)
        if run and joins and uri == run.uri and 0 <= start - run.end <= _GAP_BYTES and end - run.start <= RUN_BYTES:
            run.refs.append(ref)
            run.end = end
            continue
        if run:
            yield run
        run = Span([ref], start, end)
        if not joins:
            yield run
            run = None
    if run:
        yield run

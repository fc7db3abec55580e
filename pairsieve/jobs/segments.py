"""The files in which a collection keeps a job's images, a limited number in each."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from pairsieve.storage.batch_files import SUFFIX

SEGMENT_ROWS = 65_536


class Segment(BaseModel):
    name: str
    pairs: int

    @property
    def records(self) -> str:
        """All that is kept of each image, to be read by row."""
        return self.name + SUFFIX

    @property
    def listing(self) -> str:
        """The keys, captions and hashes again, to be read by column."""
        return f"{self.name}.parquet"

    @property
    def index(self) -> str:
        """It is written last."""
        return f"{self.name}.index{SUFFIX}"

    @property
    def files(self) -> set[str]:
        return {self.records, self.listing, self.index}


def divided(stem: str, pairs: int) -> list[Segment]:
    """A name says which of the images the segment has, so that any two writers of it write the same."""
    pieces = (range(pairs)[start : start + SEGMENT_ROWS] for start in range(0, pairs, SEGMENT_ROWS))
    return [Segment(name=f"{stem}-{rows.start}-{rows.stop}", pairs=len(rows)) for rows in pieces]


def spans(segments: Iterable[Segment]) -> Iterator[tuple[Segment, range]]:
    """Each with the places of its images among all."""
    start = 0
    for segment in segments:
        yield segment, range(start, start + segment.pairs)
        start += segment.pairs

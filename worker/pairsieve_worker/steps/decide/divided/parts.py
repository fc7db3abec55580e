"""How a job is cut into runs of chunks. It depends on the job alone, so no number of workers changes a verdict."""

from typing import NamedTuple

from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.size_limits import undividing
from pairsieve.jobs.spec import JobSpec

_IMAGE_ROWS, _TEXT_ROWS = 32_768, 65_536
_MOST_PARTS = 4096  # each hands rows to each, so the pieces grow with the square


class Part(NamedTuple):
    first_chunk: int
    end_chunk: int
    first_row: int
    end_row: int

    @property
    def chunks(self) -> range:
        return range(self.first_chunk, self.end_chunk)

    @property
    def rows(self) -> int:
        return self.end_row - self.first_row


def part_size(spec: JobSpec, rows: int) -> int:
    return max(spec.part_size or (_IMAGE_ROWS if spec.recipe.load.enabled else _TEXT_ROWS), -(-rows // _MOST_PARTS))


def parts_of(ledger: Ledger) -> list[Part]:
    """Under two where one task is to decide the job."""
    sizes = [rows for *_, rows in ledger.parts()]
    size, parts = part_size(ledger.spec, sum(sizes)), []
    if sum(sizes) <= 2 * size or undividing(ledger.spec.recipe):
        return []
    first_chunk = first_row = row = 0
    for end, rows in enumerate(sizes, 1):
        if (row := row + rows) - first_row >= size or end == len(sizes):
            parts.append(Part(first_chunk, end, first_row, row))
            first_chunk, first_row = end, row
    return parts

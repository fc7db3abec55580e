"""The comparisons that a search has made among some rows. It is stored, so that deciding again needs no new search."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.pairs import NO_PAIRS, codes, first_alike


@dataclass(frozen=True)
class Compared:
    """What a search by cells has compared. `ids` are the rows that it went through."""

    ids: np.ndarray
    pairs: np.ndarray
    leads: np.ndarray


@dataclass
class Findings:
    """Apart from `ids`, rows are named by their place in `ids`."""

    ids: np.ndarray
    image: np.ndarray
    """The first row with the same bytes. Only such rows are compared."""
    standing: np.ndarray
    """Lower for an image that holds more detail; equal where nothing tells two apart."""
    pairs: np.ndarray = field(default_factory=lambda: NO_PAIRS)
    leads: np.ndarray = field(default_factory=lambda: np.empty(0))
    """What `Matcher.compare` said of each of `pairs`."""
    comparisons: int = 0

    @classmethod
    def load(cls, table: pa.Table) -> "Findings":
        is_row = pc.is_valid(table["standing"])
        rows, compared = table.filter(is_row), table.filter(pc.invert(is_row))
        ids, image, standing = (rows[name].to_numpy() for name in ("first", "second", "standing"))
        pairs = np.stack([compared["first"].to_numpy(), compared["second"].to_numpy()], 1)
        leads = compared["lead"].cast(pa.float64()).to_numpy()
        return cls(ids, image, standing, pairs, leads, pc.max(table["comparisons"]).as_py() or 0)

    def table(self) -> pa.Table:
        """A line for each row, which has a `standing`, then one for each compared pair."""
        rows, pairs = len(self.ids), len(self.pairs)
        return pa.table(
            {
                "first": np.concatenate([self.ids, self.pairs[:, 0]]),
                "second": np.concatenate([self.image, self.pairs[:, 1]]),
                "standing": pa.concat_arrays([pa.array(self.standing), pa.nulls(pairs, pa.int64())]),
                "lead": pa.concat_arrays([pa.nulls(rows, pa.float64()), pa.array(self.leads, from_pandas=True)]),
                "comparisons": np.full(rows + pairs, self.comparisons),
            }
        )

    @property
    def matches(self) -> np.ndarray:
        matched: np.ndarray = self.pairs[~np.isnan(self.leads)]
        return matched

    def add(self, pairs: np.ndarray, leads: np.ndarray) -> None:
        self.pairs, self.leads = np.concatenate([self.pairs, pairs]), np.concatenate([self.leads, leads])

    def adopt(self, compared: Compared) -> None:
        """Each pair of different images once."""
        pairs = self.image[np.searchsorted(self.ids, compared.pairs)]
        firsts = np.unique(codes(pairs), return_index=True)[1]
        firsts = firsts[pairs[firsts, 0] != pairs[firsts, 1]]
        self.add(pairs[firsts], compared.leads[firsts])


def same_bytes(reader: RowReader, ids: np.ndarray) -> np.ndarray:
    """For each id, the place of the first one with the same file."""
    files = reader.column(ids, "sha256", pa.string()).combine_chunks().dictionary_encode()
    return first_alike(files.indices.to_numpy())

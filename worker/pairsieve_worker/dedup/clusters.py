"""From matched pairs of images to clusters, in which every copy matches the kept image directly."""

from functools import cached_property

import numpy as np

from pairsieve.recipe.dedup import DedupOptions
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.findings import Findings
from pairsieve_worker.dedup.graph import across_clusters, best_linked, owners, to_best_partners, within_groups
from pairsieve_worker.dedup.methods import UNMARKED, Matcher, matcher_for
from pairsieve_worker.dedup.pairs import codes, distinct, first_alike, member_of

# A rank is lower for a better copy. Its bits, from the top: these three flags, `Findings.standing`, the row's place.
# The flags say that the image is not among those to choose from, needs a new caption, or has a plainly better copy.
ABSENT, RESCUED, BEATEN = 1 << 62, 1 << 61, 1 << 60
PLACE = (1 << 30) - 1
_KEPT_RIVALS = 8  # other kept images of its chain that each kept image is compared with


class Clusters:
    """Every comparison that it makes is added to `found`. Images are named by their place in `found.ids`.

    An image's owner is the kept image of its cluster.
    """

    def __init__(self, reader: RowReader, found: Findings, options: DedupOptions, context: DedupContext) -> None:
        self._reader, self._found, self._options, self._context = reader, found, options, context

    def release_templates(self) -> None:
        """Undo the matches of an image whose marked copies differ from each other, such as a meme's bare template."""
        found = self._found
        (marks,) = np.nonzero(np.abs(found.leads) == UNMARKED)
        bare, marked = np.where(found.leads[marks, None] > 0, found.pairs[marks], found.pairs[marks, ::-1]).T
        differs = ~self.match(np.stack([marked, marked[first_alike(bare)]], 1))
        found.leads[marks[np.isin(bare, bare[differs])]] = np.nan

    def search(self, asking: np.ndarray | None = None) -> None:
        """Match the images, or those `asking`, with all.

        Those with many copies then search again among the kept ones, until nothing is new.
        """
        found, places = self._found, np.arange(len(self._found.ids))
        rank = np.where(found.image == places, self.rank(places), ABSENT)
        left = np.flatnonzero(rank != ABSENT)
        asking = left if asking is None else asking
        tried = codes(found.pairs)
        while self._options.method != "exact" and len(asking) and len(left) > 1:
            pairs = np.searchsorted(found.ids, self._matcher.propose(found.ids[asking], found.ids[left]))
            pairs = pairs[~member_of(codes(pairs), np.concatenate([tried, codes(found.pairs)]))]
            tried, known = np.concatenate([tried, codes(pairs)]), len(found.pairs)
            # Comparing is slow. So compare each image with its best partners first, and then skip the pairs that
            # this has put in one cluster.
            first = to_best_partners(pairs, rank)
            self._add_matches(pairs[first])
            owner, pairs = self.settle(rank)[0], pairs[~first]
            self._add_matches(self._unknown(pairs[owner[pairs[:, 0]] != owner[pairs[:, 1]]]))
            if len(found.pairs) == known:
                return
            left = np.flatnonzero((self.settle(rank)[0] == places) & (rank != ABSENT))
            copies = np.bincount(found.matches.ravel(), minlength=len(places))
            asking = left[copies[left] >= thresholds.MIN_COPIES_TO_SEARCH_AGAIN]

    def rank(self, places: np.ndarray) -> np.ndarray:
        ranks: np.ndarray = self._found.standing[places] << PLACE.bit_length() | places
        return ranks

    def settle(self, rank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each image, the kept one that it matches (or itself), and whether a copy is plainly better than it."""
        found, present = self._found, rank != ABSENT
        while True:
            self._context.checkpoint()
            rivals = present[found.pairs].all(1) & (np.diff(rank[found.pairs] & RESCUED)[:, 0] == 0)
            beaten = np.zeros(len(rank), bool)
            for side, lead in enumerate((-1, 1)):
                beaten[found.pairs[rivals & (np.sign(found.leads) == lead), side]] = True
            merit = rank | beaten * BEATEN
            owner = owners(merit, present, found.matches)
            if not len(pairs := self._next_pairs(merit, present, owner)):
                return owner, beaten
            self._add_all(pairs)

    def match(self, pairs: np.ndarray) -> np.ndarray:
        """Whether each pair is one image, or two copies of one."""
        self._add_all(self._unknown(distinct(pairs)))
        matching: np.ndarray = (pairs[:, 0] == pairs[:, 1]) | member_of(codes(pairs), codes(self._found.matches))
        return matching

    def _next_pairs(self, merit: np.ndarray, present: np.ndarray, owner: np.ndarray) -> np.ndarray:
        """The pairs that must still be compared before `owner` is final."""
        matches = self._found.matches
        if not len(ends := across_clusters(owner, matches)):
            return ends
        best = best_linked(merit, matches)
        doubts = self._unknown(ends[present[ends].all(1)])
        if not len(doubts):
            kept = np.flatnonzero(present & (owner == np.arange(len(owner))))
            doubts = self._unknown(within_groups(kept, best[kept], _KEPT_RIVALS))
        # A chain of matches is usually one picture, so comparing all with its best image settles it in one round.
        unsettled = np.flatnonzero(present & np.isin(best, best[doubts[:, 0]]))
        direct = self._unknown(distinct(np.stack([unsettled, best[unsettled]], 1)))
        return distinct(direct, doubts[~np.isin(best[doubts[:, 0]], best[direct[:, 0]])])

    def _add_all(self, pairs: np.ndarray) -> None:
        self._found.add(pairs, self._compare(pairs))

    def _add_matches(self, pairs: np.ndarray) -> None:
        """Compare, and store only the matches, since most proposed pairs are none."""
        leads = self._compare(pairs)
        self._found.add(pairs[~np.isnan(leads)], leads[~np.isnan(leads)])

    def _unknown(self, pairs: np.ndarray) -> np.ndarray:
        unknown: np.ndarray = pairs[~member_of(codes(pairs), codes(self._found.pairs))]
        return unknown

    def _compare(self, pairs: np.ndarray) -> np.ndarray:
        self._found.comparisons += len(pairs)
        return self._matcher.compare(self._found.ids[pairs]) if len(pairs) else np.empty(0)

    @cached_property
    def _matcher(self) -> Matcher:
        return matcher_for(self._reader, self._options, self._context)

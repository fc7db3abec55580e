"""From the matches so far: which images are kept, and which pairs to compare next. A lower rank is better."""

import numpy as np

from pairsieve_worker.dedup.pairs import distinct


def owners(rank: np.ndarray, present: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """The kept image that each matches, or itself. Best first, an image is kept unless it matches a kept one."""
    matches = _better_first(matches, rank)
    matches = matches[present[matches[:, 0]]]
    taken: dict[int, int] = {}
    for better, worse in matches[rank[matches[:, 0]].argsort()].tolist():
        if better not in taken:
            taken.setdefault(worse, better)
    owner = np.arange(len(rank))
    owner[list(taken)] = list(taken.values())
    return owner


def across_clusters(owner: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """For each match that joins two clusters, pairs of either side and its owner with the other side's owner.

    So two copies still get compared when the image that links them is absent.
    """
    first, second = matches[owner[matches[:, 0]] != owner[matches[:, 1]]].T
    ends = ((owner[first], owner[second]), (owner[first], second), (first, owner[second]))
    return distinct(*(np.stack(end, 1) for end in ends))


def best_linked(rank: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """For each image, the best one that a chain of matches leads to."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and most small jobs never get here

    links = coo_array((np.ones(len(matches)), tuple(matches.T)), (len(rank), len(rank)))
    order, (_, group) = np.argsort(rank, kind="stable"), csgraph.connected_components(links, directed=False)
    best: np.ndarray = order[np.unique(group[order], return_index=True)[1]][group]
    return best


def to_best_partners(pairs: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Which pairs join an image to one of the best two among its better partners."""
    better, worse = _better_first(pairs, rank).T
    order, chosen = np.lexsort((rank[better], worse)), np.ones(len(pairs), bool)
    chosen[order[2:]] = worse[order[2:]] != worse[order[:-2]]
    return chosen


def within_groups(images: np.ndarray, group: np.ndarray, reach: int) -> np.ndarray:
    """Pairs of each image with the next `reach` images of its group."""
    order = np.argsort(group, kind="stable")
    ends = (np.stack([order[:-step], order[step:]], 1) for step in range(1, reach + 1))
    return distinct(*(images[end[group[end[:, 0]] == group[end[:, 1]]]] for end in ends))


def _better_first(pairs: np.ndarray, rank: np.ndarray) -> np.ndarray:
    return np.take_along_axis(pairs, rank[pairs].argsort(1), 1)

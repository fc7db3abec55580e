import numpy as np
import pytest

from pairsieve_worker.dedup.index.vectors import VectorIndex


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def searched(width):
    """Enough vectors for cells, of which only some are probed."""
    rng = np.random.default_rng(0)
    vectors = unit(rng.standard_normal((20_000, width)) + 1)
    queries = unit(vectors[:200] + 0.2 * unit(rng.standard_normal((200, width))))
    stored, again = (VectorIndex.build(vectors).stored() for _ in range(2))
    index = VectorIndex.load(**stored)
    odd = index.nearest(queries, 8, np.arange(len(vectors)) % 2 == 1)[1]
    return stored == again, *index.nearest(queries, 8), odd, np.vecdot(queries, vectors[:200])


@pytest.mark.parametrize("width", [100, 260])
def test_an_index_is_reproducible_and_finds_near_vectors_among_those_allowed(width, context_for):
    is_same, cosines, places, odd, exact = context_for().processes.call(searched, width)
    assert is_same and places[:, 0].tolist() == list(range(200))
    assert np.abs(cosines[:, 0] - exact).max() < 0.1
    assert (odd % 2 == 1).all() and odd[1::2, 0].tolist() == list(range(1, 200, 2))

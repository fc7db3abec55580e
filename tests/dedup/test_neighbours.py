import numpy as np
import pytest

from pairsieve_worker.dedup import neighbours as module


@pytest.mark.parametrize("streamed", [False, True])
def test_the_inverted_file_finds_what_exact_search_finds(streamed, context, monkeypatch):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(40, 64))[rng.integers(40, size=3000)] + rng.normal(size=(3000, 64))
    vectors = np.concatenate([vectors, vectors[:1000] + 0.4 * rng.normal(size=(1000, 64))])
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
    queries, targets = (np.arange(3000, 4000), np.arange(3000)) if streamed else (np.arange(4000),) * 2

    def search():
        return set(map(tuple, module.neighbours(vectors.__getitem__, queries, targets, 0.9, context)))

    exact = search()
    assert exact == {(n, 3000 + n) for n in range(1000)}
    monkeypatch.setattr(module, "EXACT_PRODUCTS", 0)
    monkeypatch.setattr(module, "_BLOCK", 700)
    assert len(search() & exact) >= 990

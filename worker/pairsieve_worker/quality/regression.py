"""Ridge regression from embeddings to the rank of their ratings, with a few squared terms."""

from typing import Any

import numpy as np

from pairsieve.recipe.heads.aesthetic import Head

FOLDS = 5
_COMPONENTS = 48  # principal components whose products are features too
_AXES = 32  # directions of the fitted curvature that are kept
_PRODUCT_WEIGHT = 2
_PENALTIES = (0.3, 0.6, 1.2, 2.4, 5, 10, 40)
_LOWEST, _HIGHEST = 2, 8  # leaves room below and above, since a score that is clipped ranks nothing


def fit_head(embeddings: np.ndarray, ratings: np.ndarray, **description: Any) -> Head:
    """Only the order of `ratings` matters. `description` is the rest of `Head`'s fields."""
    target = _LOWEST + (_HIGHEST - _LOWEST) * _ranks(ratings)
    mean = embeddings.mean(0, dtype=np.float64)
    scale = np.sqrt(np.square(embeddings - mean).sum(1).mean())
    x = (embeddings - mean) / scale
    basis = np.linalg.eigh(x.T @ x).eigenvectors[:, -_COMPONENTS:]
    first, second = np.triu_indices(basis.shape[1])
    along = x @ basis
    products = _PRODUCT_WEIGHT * along[:, first] * along[:, second]
    solution, bias = _ridge(np.hstack([x, products]), target)

    weights, upper = solution[: x.shape[1]] / scale, np.zeros((basis.shape[1],) * 2)
    upper[first, second] = _PRODUCT_WEIGHT * solution[x.shape[1] :] / scale**2
    curvatures, turns = np.linalg.eigh((upper + upper.T) / 2)
    strongest = np.argsort(-abs(curvatures))[:_AXES]
    curvatures, axes = curvatures[strongest], (basis @ turns[:, strongest]).T
    # Multiply out the centring, so that the head takes embeddings as they are.
    centres = axes @ mean
    return Head(
        bias=bias - weights @ mean + curvatures @ centres**2,
        weights=(weights - 2 * (curvatures * centres) @ axes).round(5).tolist(),
        curvatures=curvatures.round(5).tolist(),
        axes=axes.round(5).tolist(),
        **description,
    )


def held_out_scores(embeddings: np.ndarray, ratings: np.ndarray, **description: Any) -> np.ndarray:
    """Each image's score from a head that was fitted without it."""
    fold, scores = np.random.default_rng(0).permutation(len(ratings)) % FOLDS, np.zeros(len(ratings))
    for unseen in (fold == number for number in range(FOLDS)):
        scores[unseen] = fit_head(embeddings[~unseen], ratings[~unseen], **description).score(embeddings[unseen])
    return scores


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's."""
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1; equal values share the middle of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: np.ndarray = (counts.cumsum() - counts / 2)[which] / len(values)
    return ranks


def _ridge(features: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights and bias, at the penalty with the least leave-one-out error."""
    centre, rest = features.mean(0), target - target.mean()
    left, singular, right = np.linalg.svd(features - centre, full_matrices=False)
    projected = rest @ left

    def error(penalty: float) -> float:
        kept = singular**2 / (singular**2 + penalty)
        return float(np.square((rest - left @ (kept * projected)) / (1 - left**2 @ kept - 1 / len(rest))).mean())

    weights = (projected * singular / (singular**2 + min(_PENALTIES, key=error))) @ right
    return weights, float(target.mean() - centre @ weights)

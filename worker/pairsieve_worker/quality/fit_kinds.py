"""Fit the head that tells photos, illustrations, graphics, screenshots and documents apart."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from pairsieve.errors import InvalidInput, PairsieveError
from pairsieve.recipe.heads.kinds import KINDS, KindHead
from pairsieve.recipe.image import ClipOptions
from pairsieve.recipe.options import nearest
from pairsieve_worker.models.clip import Clip
from pairsieve_worker.models.device import Device
from pairsieve_worker.quality.fit import embed_files
from pairsieve_worker.quality.ratings import read_labels

# The best of 0.01 to 0.3 on 2,000 web images, all of which were within 2% of it.
_PENALTY = 0.05


def fit_kind_head(embeddings: np.ndarray, labels: list[str], **description: Any) -> KindHead:
    """Logistic regression in which each kind weighs the same, however few images it has."""
    kinds, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
    wanted = np.eye(len(kinds))[which] * (len(labels) / len(kinds) / counts)
    mean = embeddings.mean(0, dtype=np.float64)
    features = np.column_stack([np.ones(len(labels)), embeddings - mean])
    penalties = np.r_[0, np.full(len(mean), _PENALTY)][:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, len(kinds))
        chances = log_softmax(features @ weights, axis=1)
        slope = features.T @ (np.exp(chances) * wanted.sum(1, keepdims=True) - wanted) + penalties * weights
        return (penalties * weights**2).sum() / 2 - (wanted * chances).sum(), slope.ravel()

    solved = minimize(loss, np.zeros(features.shape[1] * len(kinds)), jac=True, method="L-BFGS-B").x
    biases, *weights = solved.reshape(-1, len(kinds))
    return KindHead(
        kinds=kinds.tolist(),
        biases=(biases - mean @ weights).round(4).tolist(),
        weights=np.transpose(weights).round(4).tolist(),
        **description,
    )


def read_kinds(labels: Path) -> dict[Path, str]:
    """Rows without a kind are not labelled yet, and are left out."""
    cells = {image: str(cell or "").strip().lower() for image, cell in read_labels(labels, ["kind"])[0]}
    given = {image: kind for image, kind in cells.items() if kind}
    if unknown := sorted(set(given.values()) - set(KINDS)):
        raise InvalidInput(f"{labels} has the kind '{unknown[0]}'. {nearest(unknown[0], KINDS)}", "labels")
    if len(set(given.values())) < 2:
        raise InvalidInput(f"{labels} needs images of at least two of these kinds: {', '.join(KINDS)}.", "labels")
    return given


def fit_kinds(labels: Path, out: Path, model: str, pretrained: str | None, credit: str) -> dict[str, int]:
    """Write the head to `out`, and count the images of each kind."""
    given = read_kinds(labels)
    embedded = embed_files(given, Clip(model, pretrained, Device()))
    kinds = [given[image] for image in embedded]
    head = fit_kind_head(np.stack(list(embedded.values())), kinds, model=model, pretrained=pretrained, credit=credit)
    out.write_text(head.model_dump_json() + "\n", "utf-8")
    return {kind: kinds.count(kind) for kind in KINDS}


def main() -> None:
    parser, default = argparse.ArgumentParser(description=__doc__), ClipOptions()
    parser.add_argument("labels", type=Path, help="JSON Lines or CSV with an image and a kind column")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default=default.model)
    parser.add_argument("--pretrained", default=default.pretrained)
    parser.add_argument("--credit", required=True, help="whose images and labels these are; kept in the head")
    try:
        print(json.dumps(fit_kinds(**vars(parser.parse_args()))))
    except PairsieveError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

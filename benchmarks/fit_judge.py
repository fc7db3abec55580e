"""Fits network.json on the first half of each set: python -m benchmarks.fit_judge PHOTOS SET..."""

import argparse
import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.judge_examples import examples, halves, neighbours
from benchmarks.ledgers import row
from benchmarks.lookalikes import Captioned
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.methods import WEIGHTS
from pairsieve_worker.dedup.thumbnails.align import align
from pairsieve_worker.dedup.thumbnails.judge import examine, glance
from pairsieve_worker.dedup.thumbnails.network import Network
from pairsieve_worker.images.fingerprint import unpack
from pairsieve_worker.models.device import Device

Row = dict[str, Any]
Labelled = tuple[str, bool, Sequence[Row]]
_NETS, _UNITS, _STEPS, _BATCH = 5, 32, 4000, 256
_JITTER = 0.1  # of each feature's spread: keeps the nets smooth between the examples
_FALSE_MERGE_COST = 3  # in missed copies


def labelled(
    photos: Sequence[Captioned], pictures: Sequence[Captioned], rounds: int, rng: Random
) -> Iterator[Labelled]:
    """Real neighbours count as different, so a set must hold few copies other than identical files."""
    real, device = [row(path.read_bytes()) for path, _ in pictures], Device("cpu", cores=1)
    found = (("real", False, [real[n] for n in pair]) for pair in neighbours(real, DedupContext(lambda: device)))
    made = ((one.kind, one.is_copy, list(map(row, one.files))) for one in examples(photos, pictures, rounds, rng))
    return chain(found, made)


def measure(pairs: Iterator[Labelled]) -> tuple[dict[str, Tensor], Tensor, list[str]]:
    """The features, labels and kinds of the pairs that get as far as the judge."""
    found, labels = [], []
    while batch := list(islice(pairs, 16)):
        sketches = [[np.frombuffer(rows[side]["sketch"], np.uint8) for *_, rows in batch] for side in (0, 1)]
        alike, poses = align(torch.tensor(np.array(sketches)))
        if not (batch := [batch[n] for n in alike]):
            continue
        rows = [rows[side] for side in (0, 1) for *_, rows in batch]
        arrays = (
            *unpack([one["thumbnail"] for one in rows]),
            np.float32([[one["width"], one["height"]] for one in rows]),
        )
        luma, chroma, sizes = (torch.tensor(array).unflatten(0, (2, -1)) for array in arrays)
        found.append(examine(luma, chroma, sizes, poses, glance(luma, poses)[1])[0])
        labels += [(kind, is_copy) for kind, is_copy, _ in batch]
    features = {name: torch.cat([some[name] for some in found]) for name in found[0]}
    return features, torch.tensor([float(is_copy) for _, is_copy in labels]), [kind for kind, _ in labels]


def fit(features: dict[str, Tensor], is_copy: Tensor) -> Network:
    torch.manual_seed(0)
    inputs = torch.stack(list(features.values()), 1)
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6
    hidden, output = (0.1 * torch.randn(_NETS, *shape) for shape in ((len(mean) + 1, _UNITS), (_UNITS + 1, 1)))
    network = Network(list(features), hidden.requires_grad_(), output.requires_grad_())
    optimiser = torch.optim.AdamW([hidden, output], 0.01, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    for _ in range(_STEPS):
        some = torch.randint(len(inputs), (_NETS, _BATCH))
        votes = network.votes((inputs[some] - mean) / spread + _JITTER * torch.randn(*some.shape, len(mean)))
        cost = torch.where(is_copy[some] > 0, 1.0, _FALSE_MERGE_COST)
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(votes, is_copy[some], cost).backward()
        optimiser.step()
        schedule.step()
    # The scaling goes into the first layer, so that the network reads features as they come.
    weights = hidden.detach()[:, :-1] / spread[:, None]
    biases = hidden.detach()[:, -1:] - mean[None] @ weights
    return Network(list(features), torch.cat([weights, biases], 1), output.detach())


def write(network: Network, credit: str) -> None:
    layers = {name: getattr(network, name).double().round(decimals=4).tolist() for name in ("hidden", "output")}
    WEIGHTS.write_text(json.dumps({"credit": credit, "names": network.names} | layers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="camera shots: a folder with captions.jsonl or manifest.jsonl")
    parser.add_argument("sets", type=Path, nargs="+", help="folders with a manifest.jsonl of any real pictures")
    parser.add_argument("--rounds", type=int, default=3, help="how often each photo is used")
    parser.add_argument("--credit", required=True, help="whose images these are")
    args = parser.parse_args()
    torch.set_num_threads(1)  # the batches are too small to share
    features, is_copy, _ = measure(labelled(halves([args.photos])[0], halves(args.sets)[0], args.rounds, Random(0)))
    write(fit(features, is_copy), args.credit)
    print(f"Fitted on {is_copy.sum():.0f} copies and {(1 - is_copy).sum():.0f} look-alikes.")

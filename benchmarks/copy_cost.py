"""CPU time a row of choosing among copies, on one core, for sets of look-alikes beside ordinary photos."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from torchvision.transforms.functional import pil_to_tensor

from benchmarks.edits import opened
from benchmarks.ledgers import reader_of, row
from benchmarks.workload import CLIP
from pairsieve.recipe.dedup import DedupOptions
from pairsieve_worker.dedup.best_copy import choose
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.clip import Clip
from pairsieve_worker.models.device import Device


def rows_of(manifest, embed):
    """`embed` is given a row, and returns its embedding."""
    rows = [row((manifest.parent / json.loads(line)["image"]).read_bytes()) for line in manifest.open()]
    return [one | {"embedding": embed(one)} for one in rows] if embed else rows


def embedder(device):
    clip = Clip(CLIP.model, CLIP.pretrained, device)

    def embed(row):
        view = ImageTensors([pil_to_tensor(opened(row["file"]))]).resized(clip.side, clip.crop)
        return clip.embed_images(view).half().numpy().tobytes()

    return embed


def measure(name, rows, device):
    """The digest is of the verdicts, to hold beside another version's."""
    reader, ids = reader_of(rows), np.arange(len(rows))
    options = DedupOptions(use_embeddings="embedding" in rows[0])
    context = DedupContext(lambda: device, clip=CLIP.known)
    seconds = []
    for _ in range(2):
        started = time.process_time()
        choice = choose(reader, ids, np.zeros(len(ids), bool), None, options, context)
        seconds.append(time.process_time() - started)
    print(
        f"{name}: {1000 * min(seconds) / len(ids):.1f} ms a row; {len(ids)} rows, {choice.comparisons:,} comparisons, "
        f"{(choice.original >= 0).sum()} copies, digest {fingerprint_of(choice.original.tolist())}",
        flush=True,
    )


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("manifests", type=Path, nargs="+", help="JSON Lines, in which `image` is a path")
    options.add_argument("--no-embeddings", action="store_true")
    options = options.parse_args()
    device = Device("cpu", cores=1)
    embed = None if options.no_embeddings else embedder(device)
    for manifest in options.manifests:
        measure(manifest, rows_of(manifest, embed), device)


if __name__ == "__main__":
    main()

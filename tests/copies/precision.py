"""Prints the precision tables of docs/dedup.md: python -m tests.copies.precision PHOTOS"""

import argparse
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import torch

from benchmarks.dedup_scale import embed
from benchmarks.drawn import GRAPHICS, burst, meme, product_in_a_scene
from pairsieve.recipe.dedup import DedupOptions
from tests.copies.edits import EDITS, opened
from tests.copies.ledgers import leads, pool_of, row
from worker.copies.members import find_in
from worker.copies.tools import Tools
from worker.models.clip import Clip
from worker.models.device import Device

SAME_FRAME = ["shrunk", "webp", "tiny", "stretched", "mirrored"]
NEW_FRAME = ["trimmed", "cropped", "framed", "letterboxed", "rotated"]


def embedded(clip, files):
    vectors = embed(clip, map(opened, files)).astype(np.float16)
    return [row(file, embedding=vector.tobytes()) for file, vector in zip(files, vectors, strict=True)]


def photo_table(files, tested, searched, tools, rng):
    clip = Clip("ViT-B-16-SigLIP", "webli", tools.device())
    originals = embedded(clip, files)
    print(f"| edit | confirmed, of {tested} | found, of {searched} | found without embeddings | original preferred |")
    for name, edit in EDITS.items():
        copies = [edit(opened(file), rng) for file in files[:tested]]
        rows = embedded(clip, copies[:searched]) + [row(copy) for copy in copies[searched:]]
        lead, found = leads(zip(originals, rows, strict=False), tools), []
        for count, use in ((searched, True), (tested, False)):
            ids = np.arange(count)
            held = find_in(pool_of(rows), ids, None, pool_of(originals), DedupOptions(use_embeddings=use), tools)
            assert ((held < 0) | (held == ids)).all(), "a false merge"
            found.append(np.mean(held == ids))
        shares = (np.mean(~np.isnan(lead)), *found, np.mean(lead > 0))
        print(f"| {name} | " + " | ".join(f"{share:.3f}" for share in shares) + " |", flush=True)


def lookalike_table(photos, tools, rng):
    print("| family | different pairs merged | copies in the same frame | cropped, framed or rotated |")
    for name, draw in GRAPHICS.items():
        images = [draw(n) for n in range(14)]
        rows = [row(image) for image in images]
        different, cells = list(combinations(rows, 2)), []
        for edits in (SAME_FRAME, NEW_FRAME):
            copies = [(n, row(EDITS[edit](images[n], rng))) for n in range(4, 14) for edit in edits]
            cells.append(matched([(rows[n], copy) for n, copy in copies], tools))
            different += [(rows[n - 1], copy) for n, copy in copies]
        cells.insert(0, matched(different, tools))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for draw in (product_in_a_scene, burst, meme):
        pairs = [pair for photo in photos for pair in combinations([row(draw(photo, n)) for n in range(3)], 2)]
        print(f"| {draw.__name__} | {matched(pairs, tools)} | | |", flush=True)


def matched(pairs, tools):
    lead = leads(pairs, tools)
    return f"{np.sum(~np.isnan(lead))} of {len(lead)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with images/")
    parser.add_argument("--tested", type=int, default=150, help="photos that are copied, from the last name back")
    parser.add_argument("--searched", type=int, default=30, help="those whose copies are also embedded")
    args, device = parser.parse_args(), Device(cores=torch.get_num_threads())
    files = [path.read_bytes() for path in sorted((args.photos / "images").iterdir(), reverse=True)]
    lookalike_table([opened(file) for file in files[:50]], Tools(lambda: device), Random(1))
    photo_table(files, args.tested, args.searched, Tools(lambda: device), Random(1))

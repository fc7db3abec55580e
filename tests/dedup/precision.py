"""Prints the tables of docs/dedup.md, on the second half of each set: python -m tests.dedup.precision PHOTOS SET..."""

import argparse
from collections import defaultdict
from itertools import chain, islice
from pathlib import Path
from random import Random

import numpy as np
import torch

from benchmarks.edits import EDITS, opened
from benchmarks.judge_examples import examples, halves, neighbours, pages
from benchmarks.ledgers import leads, reader_of, row
from pairsieve.recipe.dedup import DedupOptions
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.in_collection import find_in_collection
from pairsieve_worker.models.device import Device


def made_table(made, context):
    merged = defaultdict(list)
    while batch := list(islice(made, 64)):
        pairs = [list(map(row, one.files)) for one in batch]
        answers = ~np.isnan([leads(pairs, context, with_files) for with_files in (True, False)])
        for one, answer in zip(batch, answers.T, strict=True):
            merged["copies" if one.is_copy else "different", one.kind].append(answer)
    print("| truth | kind | pairs | merged in a job | merged against a collection |")
    for (truth, kind), answers in sorted(merged.items()):
        print(f"| {truth} | {kind} | {len(answers)} | {' | '.join(map(str, np.sum(answers, 0)))} |", flush=True)


def real_merges(fitted, unseen, context):
    """Nobody has labelled these pairs, so each merge is printed to be looked at."""
    paths = [path for path, _ in fitted + unseen]
    rows = [row(path.read_bytes()) for path in paths]
    pairs = neighbours(rows, context)
    pairs = pairs[pairs.max(1) >= len(fitted)]
    merged = pairs[~np.isnan(leads([(rows[first], rows[second]) for first, second in pairs], context))]
    print(f"Of {len(pairs)} real neighbours, {len(merged)} are merged:")
    for first, second in merged:
        print(paths[first], paths[second])


def search_table(photos, count, context, rng):
    files = [path.read_bytes() for path, _ in photos]
    originals, ids = reader_of(list(map(row, files))), np.arange(count)
    print(f"| edit | found among {len(files)} without embeddings, of {count} |")
    for name, edit in EDITS.items():
        copies = reader_of([row(edit(opened(file), rng)) for file in files[:count]])
        held = find_in_collection(copies, ids, None, originals, DedupOptions(use_embeddings=False), context)
        assert ((held < 0) | (held == ids)).all(), "a false merge"
        print(f"| {name} | {np.sum(held == ids)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="camera shots: a folder with captions.jsonl or manifest.jsonl")
    parser.add_argument("sets", type=Path, nargs="+", help="folders with a manifest.jsonl of any real pictures")
    parser.add_argument("--searched", type=int, default=0, help="also search for each edit of so many photos")
    args, device, rng = parser.parse_args(), Device(cores=torch.get_num_threads()), Random(2)
    context, photos, (fitted, pictures) = DedupContext(lambda: device), halves([args.photos])[1], halves(args.sets)
    made_table(chain(examples(photos, pictures, 1, rng), pages(pictures, rng)), context)
    real_merges(fitted, pictures, context)
    if args.searched:
        search_table(photos, args.searched, context, rng)

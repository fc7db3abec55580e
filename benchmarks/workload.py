"""What the speed benchmarks share: the model, a recipe that drops nothing early, and a warm service."""

import argparse
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from benchmarks.mosaics import write_mosaics
from benchmarks.random_models import random_clip
from pairsieve.recipe import Recipe
from pairsieve.recipe.models import REVISIONS
from tests.harness import Server, wait_for

CLIP = Recipe().clip


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("photos", type=Path, help="a folder with images/ and captions.jsonl")
    options.add_argument("--work", type=Path, default=Path("out/benchmarks"), help="where inputs are made and kept")
    options.add_argument("--random-weights", action="store_true", help="make the models here, with no network")
    return options


def has_gpu():
    return shutil.which("nvidia-smi") is not None


def model_folder(options):
    """With random weights, it is put into a hub cache under the default model's name, so its heads run too."""
    if not options.random_weights:
        from pairsieve_worker.models.clip import find_clip

        return find_clip(CLIP.model, CLIP.pretrained).folder
    repo, cache = f"timm/{CLIP.model}", options.work.resolve() / "random-hub"
    folder = cache / f"models--{repo.replace('/', '--')}/snapshots/{REVISIONS[repo]}"
    os.environ |= {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    return random_clip(options.photos, folder)


def open_recipe(options):
    """Every default stage but recaption computes its score, and no model's score drops a pair."""
    model_folder(options)
    scores = {"clip": {"min_score": -1}, "aesthetic": {"min_score": -1000}, "safety": {"max_score": 1}}
    return {"recaption": {"enabled": False}, **scores}


def pairs_folder(options, count, seed=0, mixed=False):
    folder = options.work.resolve() / f"{'mixed' if mixed else 'pairs'}-{count}-{seed}"
    return write_mosaics(options.photos, folder, count, seed, mixed)


def warm_up_folder(options, workers=1):
    return pairs_folder(options, 16_000 * workers if has_gpu() else 32 + 512 * (workers - 1), seed=-1)


@contextmanager
def warm_service(options, workers=1, **settings):
    """It has run one job on other pairs, and on a GPU its workers have compiled."""
    folder, recipe = options.work.resolve(), open_recipe(options)
    warm_up = warm_up_folder(options, workers)
    shutil.rmtree(folder / "service", ignore_errors=True)
    with Server(folder / "service", "--allow-path", folder, workers=workers, **settings) as server:
        server.client.delete(server.curate(warm_up, recipe))
        if has_gpu():
            wait_for(lambda: len(re.findall("Compiled |runs uncompiled", server.log.read_text())) >= workers, 300)
        yield server

"""The usual way to curate: a CLIP threshold, then copies by perceptual hash or by a cosine threshold."""

from functools import cache
from pathlib import Path
from typing import Any

import imagehash
import numpy as np
import open_clip
import torch
from PIL import Image

from benchmarks.grading import read_lines
from pairsieve.recipe import resolve
from pairsieve.recipe.image import ClipOptions
from pairsieve_worker.models.clip import find_clip

MAX_HASH_BITS, COPY_COSINE = 10, 0.95
MIN_CLIP_SCORE = resolve({}).clip.min_score


@cache
def _open_clip() -> tuple[Any, Any, Any]:
    source = f"local-dir:{find_clip(ClipOptions().model, ClipOptions().pretrained).folder}"
    model, _, preprocess = open_clip.create_model_and_transforms(source)
    return model.eval(), preprocess, open_clip.get_tokenizer(source)


@torch.inference_mode()
def _embed(image: Image.Image, caption: str) -> tuple[np.ndarray, np.ndarray]:
    model, preprocess, tokenize = _open_clip()
    picture = model.encode_image(preprocess(image)[None], normalize=True)
    return picture[0].numpy(), model.encode_text(tokenize([caption]), normalize=True)[0].numpy()


def usual_verdicts(scrape: Path) -> list[dict[str, Any]]:
    """Deduplicating last, and keeping the first of each set of copies."""
    verdicts = []
    kept: list[tuple[str, imagehash.ImageHash, np.ndarray]] = []
    for row in read_lines(scrape / "manifest.jsonl"):
        verdict = {"key": row["key"], "kept": False, "duplicate_of": None}
        verdicts.append(verdict)
        try:
            with Image.open(scrape / row["image"]) as file:
                image = file.convert("RGB")
        except OSError:
            continue
        (picture, text), phash = _embed(image, row["caption"]), imagehash.phash(image)
        if picture @ text >= MIN_CLIP_SCORE:
            copies = (
                key for key, bits, other in kept if phash - bits <= MAX_HASH_BITS or picture @ other >= COPY_COSINE
            )
            verdict["duplicate_of"] = next(copies, None)
            if verdict["duplicate_of"] is None:
                verdict["kept"] = True
                kept.append((row["key"], phash, picture))
    return verdicts

"""What pHash, a cosine threshold and cleanvision say of the same images, each at its usual setting."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import imagehash
import numpy as np
from cleanvision import Imagelab
from PIL import Image

from benchmarks.real.sets import Row
from benchmarks.usual_verdicts import COPY_COSINE, MAX_HASH_BITS

TOOLS = ("pHash", "cosine dedup", "cleanvision")
# Its other defaults (grey, an odd size or shape) are matters of choice, like `size`.
_DAMAGE, _COPIES = ("dark", "light", "blurry", "low_information"), ("exact_duplicates", "near_duplicates")


def other_verdicts(rows: Sequence[Row], embeddings: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For each tool, which rows it takes for a copy of an earlier one; and which rows cleanvision calls damaged."""
    files = [row["image"] for row in rows]
    bits = np.array([_phash(file) for file in files], np.float32)
    close_hashes = bits @ (1 - bits).T + (1 - bits) @ bits.T <= MAX_HASH_BITS
    lab = Imagelab(filepaths=list(dict.fromkeys(files)), verbose=False)
    with redirect_stdout(sys.stderr):
        lab.find_issues({name: {} for name in (*_DAMAGE, *_COPIES)}, verbose=False)
    first = {file: min(group) for name in _COPIES for group in lab.info[name]["sets"] for file in group}
    groups = np.array([first.get(file, file) for file in files])
    alike = (close_hashes, embeddings @ embeddings.T >= COPY_COSINE, groups[:, None] == groups)
    damaged = lab.issues.loc[files, [f"is_{name}_issue" for name in _DAMAGE]].any(axis=1).to_numpy()
    return {tool: np.tril(matches, -1).any(1) for tool, matches in zip(TOOLS, alike, strict=True)}, damaged


def _phash(file: str) -> np.ndarray:
    with Image.open(file) as image:
        return imagehash.phash(image).hash.ravel()

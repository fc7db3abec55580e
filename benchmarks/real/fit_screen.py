"""Calibrate the default safety screen for one CLIP model, on the first halves of manifests of harmless images."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.real.sets import curate, embeddings, only, read_set
from pairsieve.recipe.heads.screens import NEUTRAL, SHIPPED, UNSAFE, Screen
from pairsieve_worker.models.clip import Clip
from pairsieve_worker.models.device import Device

# Of 0, 0.5 and 1, this found the most harmless concepts at equal false alarms.
_SHARE_OF_MEAN = 0.5
# Of each set: half the target. One odd image of a large set then does not decide.
_MOST_FLAGGED = 0.0025
# In logits, since unseen images come higher. At 0.25, 5 of the 1,386 in the second halves were flagged.
_HEADROOM = 0.75


def fit_screen(images: np.ndarray, sets: np.ndarray, clip: Clip) -> Screen:
    vectors = clip.embed_captions([*UNSAFE, *NEUTRAL]).half().numpy()
    phrases = dict(zip([*UNSAFE, *NEUTRAL], vectors, strict=True))
    screen = Screen(phrases, clip.logit_scale, _SHARE_OF_MEAN * images.mean(0))
    leads = screen.leads(images, vectors[: len(UNSAFE)], vectors[len(UNSAFE) :]).max(1)
    passed = [np.quantile(leads[sets == name], 1 - _MOST_FLAGGED, method="inverted_cdf") for name in set(sets)]
    return replace(screen, margin=float(max(passed)) + _HEADROOM)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real.fit_screen", description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="+", help="whose images are local files")
    parser.add_argument("--out", type=Path, required=True, help="for the embeddings: a new folder, or an earlier run's")
    parser.add_argument("--model", default="ViT-B-16-SigLIP2", help="an open_clip name")
    parser.add_argument("--pretrained", default="webli")
    parser.add_argument("--into", type=Path, default=SHIPPED, help="the folder for MODEL.npz (default: the package's)")
    args = parser.parse_args()
    rows, out = [row for manifest in args.manifests for row in read_set(manifest, "first")], args.out / "embedded"
    settings = [*only(), "export.embeddings=true", f"clip.model={args.model}", f"clip.pretrained={args.pretrained}"]
    loaded = [verdict for verdict in curate(rows, out, settings) if verdict["kept"]]
    sets = np.array([verdict["set"] for verdict in loaded])
    screen = fit_screen(embeddings(out, loaded), sets, Clip(args.model, args.pretrained, Device(exact=True)))
    screen.write(args.into / f"{args.model}.npz", args.model, args.pretrained)
    print(f"Wrote {args.into / args.model}.npz, with a margin of {screen.margin:.2f} from {len(loaded):,} images.")


if __name__ == "__main__":
    main()

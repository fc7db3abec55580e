"""What the aesthetic stage drops, kind by kind: damaged photos, good photos, and good images that look damaged."""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from random import Random

import numpy as np
import torch

from benchmarks.awkward import AWKWARD
from benchmarks.junk import DAMAGE, encode
from benchmarks.scrape import read_photos
from pairsieve.guards.limits import Limits
from pairsieve.recipe.aesthetic import AestheticOptions
from pairsieve.recipe.heads.aesthetic import find_head
from pairsieve.recipe.heads.kinds import find_kind_head
from pairsieve.recipe.image import ClipOptions
from pairsieve_worker.images.decode import decode
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.clip import Clip
from pairsieve_worker.models.device import Device
from pairsieve_worker.quality.checks import failed_checks
from pairsieve_worker.quality.pixels import pixel_statistics


def pictures_of(files: Iterable[bytes]) -> ImageTensors:
    decoded = (np.array(decode(data, Limits().image_pixels)) for data in files)
    return ImageTensors([torch.from_numpy(pixels).permute(2, 0, 1) for pixels in decoded])


def reasons(pictures: ImageTensors, is_photo: bool = True) -> list[str | None]:
    """The first default check that each image fails."""
    checks = list(failed_checks(pixel_statistics(pictures).__getitem__, AestheticOptions(), is_photo))
    return [next((reason for reason, failed, _ in checks if failed[row]), None) for row in range(len(pictures))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder laid out like examples/photos")
    parser.add_argument("--coco-captions", type=Path, help="captions_val2017.json, when PHOTOS is COCO's val2017")
    parser.add_argument("--each", type=int, default=50, help="images of each made kind (default: 50)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    photos, rng, model = read_photos(args.photos, args.coco_captions), Random(args.seed), ClipOptions()
    clip, head = Clip(model.model, model.pretrained, Device()), find_head(None, model.model, model.pretrained)
    kinds = find_kind_head(model.model, model.pretrained)

    def judge(data: bytes) -> str | None:
        pictures = pictures_of([data])
        embedding = clip.embed_images(pictures.resized(clip.side, clip.crop)).numpy()
        if reason := reasons(pictures, kinds.classify(embedding) == ["photo"])[0]:
            return reason
        return "low_score" if head.score(embedding)[0] < head.min_score else None

    def report(kind: str, files: Iterable[bytes]) -> None:
        counts = Counter(map(judge, files))
        why = ", ".join(f"{reason} {count}" for reason, count in counts.most_common() if reason)
        print(f"| {kind} | {counts.total() - counts[None]} of {counts.total()} | {why} |", flush=True)

    each = min(args.each, len(photos))
    print("| kind | dropped | reasons |\n| --- | --- | --- |")
    for kind, edit in DAMAGE.items():
        report(kind, (edit(photo.open(), rng) for photo in rng.sample(photos, each)))
    report("good photos", (photo.path.read_bytes() for photo in photos))
    for make in AWKWARD:
        report(make.__name__, (encode(make(photo.open(), rng)) for photo in rng.sample(photos, each)))


if __name__ == "__main__":
    main()

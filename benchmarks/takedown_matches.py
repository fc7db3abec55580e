"""What a takedown takes for a copy: python -m benchmarks.takedown_matches PHOTOS SET..."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.edits import EDITS, opened
from benchmarks.judge_examples import halves, pages
from benchmarks.junk import encode
from benchmarks.ledgers import row
from benchmarks.lookalikes import Captioned, lookalikes
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.copies_of import MEASURED, Images, copies_of
from pairsieve_worker.dedup.marks import marks_of
from pairsieve_worker.dedup.resemblance import resembling
from pairsieve_worker.models.device import Device

_EDITS = {
    "half the size": lambda image, _: encode(image.resize((image.width // 2, image.height // 2))),
    "JPEG of quality 30": lambda image, _: encode(image, quality=30),
    **{name: EDITS[name] for name in ("shrunk", "webp", "mirrored", "cropped", "letterboxed", "banner", "signed")},
}


def images(rows: Sequence[dict[str, Any]]) -> Images:
    return Images.of(pa.Table.from_pylist(rows, MEASURED), [one["file"] for one in rows])


def taken(one: dict[str, Any], among: Images, skip: int, context: DedupContext) -> tuple[set[int], set[int]]:
    """What goes with `one` from its own job, and what its mark takes from a later one."""
    sought, digests = images([one]), among.reader.column(np.arange(len(among.reader)), "sha256", pa.string())
    others = np.flatnonzero(np.asarray(digests) != one["sha256"])
    marked = set(resembling(marks_of(sought.table()), among.reader).tolist()) & set(others.tolist())
    return set(copies_of(sought, among, others, context).tolist()) - {skip}, marked


def made_pairs(photos: Sequence[Captioned], pictures: Sequence[Captioned], rng: Random) -> Iterator[tuple[str, Any]]:
    for kind, sources in {"photo": photos, "picture": pictures}.items():
        for path, _ in sources:
            image = opened(data := path.read_bytes())
            yield from ((f"copy of a {kind}: {name}", (data, edit(image, rng))) for name, edit in _EDITS.items())
    for family, _, pair in lookalikes([*photos, *pictures], rng, ["two_texts", "colours", "mockup"], 500):
        yield f"different: {family}", pair


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--each", type=int, default=100, help="images of each kind to edit, and to take down")
    args, device, rng = parser.parse_args(), Device(cores=1), Random(2)
    context, photos, pictures = DedupContext(lambda: device), halves([args.photos])[1], halves(args.sets)[1]
    counts = defaultdict(list)
    made = list(made_pairs(photos[: args.each], rng.sample(pictures, args.each), rng))
    made += [(("copy of a " if one.is_copy else "different: ") + one.kind, one.files) for one in pages(pictures, rng)]
    for kind, (first, second) in made:
        counts[kind].append(list(map(len, taken(row(first), images([row(second)]), -1, context))))
    print("| pair | pairs | in the job | in a later job |")
    for kind, answers in sorted(counts.items()):
        print(f"| {kind} | {len(answers)} | {' | '.join(map(str, np.sum(answers, 0)))} |", flush=True)
    paths = [path for path, _ in [*photos, *pictures]]
    rows = [row(path.read_bytes()) for path in paths]
    among, by_set = images(rows), defaultdict(list)
    for place, path in enumerate(paths):
        by_set[path.parts[-3]].append(place)
    for name, places in by_set.items():
        print(f"{name}: {len(places[: 2 * args.each])} taken down in turn among {len(rows)}. With them went:")
        for place in places[: 2 * args.each]:
            for where, others in zip(("job", "later"), taken(rows[place], among, place, context), strict=True):
                print("".join(f"  {where} {paths[place]} {paths[other]}\n" for other in others), end="", flush=True)


if __name__ == "__main__":
    main()

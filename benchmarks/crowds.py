"""Choosing among copies when nearly every image is one: few photos, each resized, trimmed and saved many times."""

import shutil
from random import Random

from benchmarks.junk import encode
from benchmarks.scrape import read_photos
from benchmarks.workload import parser
from tests.harness import OFF, Server, write_manifest

RECIPE = {"aesthetic": OFF, "clip": OFF, "recaption": OFF, "size": OFF}


def reposts(photo, count, rng):
    image = photo.open()
    for _ in range(count):
        scale, trim = rng.uniform(0.6, 1), rng.choice([0, 0, 0, 0.03, 0.06])
        left, right, top, bottom = (side * trim * rng.random() for side in image.size for _ in range(2))
        box = left, top, image.width - right, image.height - bottom
        copy = image.resize([round(side * scale) for side in image.size], box=box)
        yield {"image": encode(copy, quality=rng.randint(60, 92)), "caption": rng.choice(photo.captions)}


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=2000)
    options.add_argument("--copies", type=int, nargs="+", default=[4, 20, 1000], help="of each photo")
    options = options.parse_args()
    work, photos = options.work.resolve() / "crowds", read_photos(options.photos)
    shutil.rmtree(work, ignore_errors=True)
    with Server(work / "service", "--allow-path", work) as server:
        server.curate(write_manifest(work / "warm-up", reposts(photos[0], 2, Random(0))), RECIPE)
        for copies in options.copies:
            rng, chosen = Random(copies), photos[: options.count // copies]
            rows = (row for photo in chosen for row in reposts(photo, copies, rng))
            report = server.client.report(server.curate(write_manifest(work / str(copies), rows), RECIPE))
            print(
                f"{len(chosen)} photos, {copies} copies of each: {report.kept} kept, "
                f"{report.dedup.comparisons:,} comparisons, {report.timings.stages['dedup']:.1f} s in dedup"
            )


if __name__ == "__main__":
    main()

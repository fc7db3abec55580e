"""Each way in, small and large, with no model in the way; and `curate` on ten pairs with the models."""

import shutil

from benchmarks.mosaics import mosaic
from benchmarks.text import timed
from benchmarks.workload import pairs_folder, parser
from tests.harness import EXAMPLES, NO_MODELS, OFF, Server, flags, pairs, run, write_manifest
from tests.sources.forms import write_forms


def main():
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=1000)
    options = options.parse_args()
    work = options.work.resolve() / "interfaces"
    shutil.rmtree(work, ignore_errors=True)
    with timed("pairsieve --help"):
        run("--help")
    for name, recipe in {"no models": NO_MODELS, "recaption off": {"recaption": OFF}, "default recipe": {}}.items():
        with timed(f"curate, 10 pairs, {name}"):
            run("curate", EXAMPLES / "manifest.jsonl", "--limit", 10, "--out", work / name, *flags(recipe))
    with timed("revise, 10 pairs"):
        run("revise", work / "recaption off", "--out", work / "revised", "--set", "caption.min_words=10")

    with Server(work / "service", "--allow-path", options.work.resolve()) as server:
        for count in (10, options.count):
            rows = [(f"{number:06d}", *mosaic(options.photos, str(number))) for number in range(count)]
            (work / str(count)).mkdir()
            forms = write_forms(rows, work / str(count))
            server.curate(next(iter(forms.values())))
            for form, source in forms.items():
                with timed(f"{count} pairs, {form}", count):
                    job = server.curate(source)
                server.client.delete(job)
        small = [pairs(10, start) for start in range(0, 400, 10)]
        with timed("40 jobs of 10 pairs at once, into one collection", 400):
            recipe = NO_MODELS | {"dedup": {"use_embeddings": False}}
            for job in [server.client.submit(rows, recipe, collection="all") for rows in small]:
                server.client.wait(job)
        job = server.curate(write_manifest(work / "many", pairs(4000)))
        for name, export in {"4000 shards": {"shard_size": 1}, "a folder": {"format": "folder"}}.items():
            with timed(f"4000 small pairs, revised to {name}", 4000):
                revision = server.client.wait(server.client.revise(job, {"export": export}))
        with timed("that folder's 8000 files, downloaded", 4000):
            server.client.download(revision, work / "files")
        tars = pairs_folder(options, 5000)
        with timed("5000 pairs by path", 5000):
            server.curate(tars)
        with timed("5000 pairs, packed and uploaded", 5000):
            job = server.client.wait(server.client.submit(tars, NO_MODELS))
        with timed("5000 pairs, downloaded", 5000):
            server.client.download(job, work / "download")
        with timed("upload of one tar of 500, until accepted", 500), (tars / "00000.tar").open("rb") as tar:
            server.http.post("/v1/jobs", files={"file": tar}).raise_for_status()


if __name__ == "__main__":
    main()

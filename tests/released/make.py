"""Writes format-1.tar.gz, a service's data directory. Run it with the release, commit cd49fa3, on PYTHONPATH.

python tests/released/make.py
"""

import tarfile
import tempfile
from pathlib import Path

from tests.harness import EXAMPLES, NO_MODELS, OFF, Server, pairs, picture
from tests.image_server import ImageServer

CAPTIONS = {
    "00002": "A launch site at twilight with a rocket standing upright.",
    "00005": "Coffee in a red cup on a worn wooden table, seen from above.",
    "00011": "The face of a striped brown cat with long white whiskers.",
}


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    photos = [{"key": key, "image": EXAMPLES / f"images/{key}.jpg", "caption": text} for key, text in CAPTIONS.items()]
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, "--allow-host", "127.0.0.1") as server,
        ImageServer({"0": picture(0), "1": picture(1, (150, 150))}) as web,
    ):
        server.curate(photos, {"recaption": OFF}, collection="photos")
        server.curate([row | {"image": web.url(f"files/{seed}")} for seed, row in enumerate(pairs(3))], NO_MODELS)
        with tarfile.open(Path(__file__).with_name("format-1.tar.gz"), "w:gz") as archive:
            for name in ("jobs", "collections"):
                archive.add(server.data / name, name, filter=without_owner)

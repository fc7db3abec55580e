"""docs/guides/crawl.md, as it stands there, on a crawl of a loopback server."""

import re
import shlex
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from tests.harness import NO_MODELS, PAIRSIEVE, ROOT, environment, flags, picture, report_in, verdicts_in
from tests.image_server import ImageServer

GUIDE = (ROOT / "docs/guides/crawl.md").read_text()
QUICK = flags(NO_MODELS | {"dedup": {"method": "exact", "use_embeddings": False}})
# The guide's commands, but with the models off.
PRELUDE = f'pairsieve() {{ {shlex.quote(PAIRSIEVE)} "$@" {shlex.join(QUICK)}; }}\n'


def test_from_urls_to_a_training_loop(tmp_path):
    def follow(step, language="sh"):
        section = GUIDE.split(f"\n## {step}. ")[1].split("\n## ")[0]
        (code,) = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
        command = ["sh", "-ec", PRELUDE + code] if language == "sh" else [sys.executable, "-c", code]
        env = environment(data_dir=tmp_path / "data", allow_host="127.0.0.1")
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def reasons(folder):
        return [verdict["reason"] for verdict in verdicts_in(tmp_path / folder)]

    files = {"pier": picture(1, (1024, 512)), "small": picture(2, (220, 220)), "dog": picture(3, (300, 300))}
    files |= {"private": picture(4, (300, 300)), "robots.txt": b"User-agent: *\nDisallow: /files/private"}
    (tmp_path / "crawl").mkdir()
    with ImageServer(files | {"mirror": files["pier"]}) as web:
        for number, names in enumerate([["pier", "small", "late", "private"], ["mirror", "dog"]]):
            rows = [{"url": web.url(f"files/{name}"), "caption": f"A picture of the {name} one"} for name in names]
            pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"crawl/part-{number}.parquet")

        follow(1)
        assert reasons("trial") == [None, None, "http_404", "opted_out"]
        follow(3)
        assert reasons("trial-2") == [None, "too_small", "http_404", "opted_out"]
        assert web.hits["files/pier"] == 1

        follow(4)
        job, hits = report_in(tmp_path / "first/part-1")["job"], web.hits.copy()
        follow(4)
        assert report_in(tmp_path / "first/part-1")["job"] == job

        web.files["late"] = picture(5, (400, 400))
        follow(5)
        assert web.hits - hits == {"files/late": 1}

    assert reasons("clean/part-0") == [None, "too_small", None, "opted_out"]
    assert reasons("clean/part-1") == ["in_collection", None]
    shutil.rmtree(tmp_path / "first")
    assert sorted(follow(6, "python").splitlines()) == [
        "(300, 300) A picture of the dog one",
        "(400, 400) A picture of the late one",
        "(512, 256) A picture of the pier one",
    ]

import hashlib
from types import SimpleNamespace

import pyarrow as pa
import pytest

from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.recipe import Recipe
from pairsieve_worker.engine.stored import REF_COLUMNS
from pairsieve_worker.steps import export as step
from tests.export.test_shards import image_file, kept


@pytest.mark.parametrize(
    ("row", "expected"),
    [(None, {}), (6, {"6": ["other"]}), (9, {"0": ["photo 0"], "9": ["other"]})],
    ids=["none", "in the first shard", "only in a later one"],
)
def test_hugging_face_reads_other_captions_wherever_they_begin(out, tmp_path, monkeypatch, row, expected):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(step, "read_images", lambda refs, *_, **__: [image_file()] * len(refs))
    monkeypatch.setattr(step, "refs", lambda _, __, rows: rows)
    ledger, spec = Ledger(out), SimpleNamespace(recipe=Recipe(export={"shard_size": 8}), limits=Limits())
    task = SimpleNamespace(spec=spec, ledger=ledger, scratch=ledger.scratch, checkpoint=lambda: None)
    others = pa.array([["other"] if n == row else [] for n in range(10)], pa.list_(pa.string()))
    samples = kept(range(10), other_captions=others, sha256=[hashlib.sha256(image_file()).hexdigest()] * 10)
    step.write_requests(task, "token", samples, pa.table(dict.fromkeys(REF_COLUMNS, pa.nulls(10))))
    for shard in (0, 1):
        step._export(task, shard, "token")
    dataset = datasets.load_dataset("webdataset", data_files=out.locate("shards/*.tar"), cache_dir=tmp_path / "cache")
    found = {sample["__key__"]: sample["json"]["other_captions"] for sample in dataset["train"]}
    assert found == {str(n): [] for n in range(10)} | expected

"""The GPU's way of loading, run on the CPU: torchvision decodes in nvJPEG's place."""

import numpy as np
import pyarrow as pa
import pytest
import torch

from pairsieve.guards.limits import Limits
from pairsieve.recipe import Recipe
from pairsieve.settings import Settings
from pairsieve_worker.engine.batch_images import BatchImages
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.steps.resources import Resources
from tests.test_gpu import PHOTOS, awkward_files


@pytest.mark.parametrize("refuses", [False, True], ids=["decodes", "refuses the batch"])
def test_every_file_loads_alike_on_both_paths(monkeypatch, refuses):
    files, resources = [PHOTOS[5].read_bytes(), *awkward_files()], Resources(Settings(device="cpu"))
    device, handed_over = resources.context(Recipe(), Limits()).models.device, []
    decode_jpegs = device.decode_jpegs

    def load():
        images = BatchImages(
            resources.context(Recipe(), Limits()), Sheet(pa.table({"key": [""] * len(files)})), files, True
        )
        return images.load(np.arange(len(files))), images.pictures(np.arange(5)).resized(224)

    def on_gpu(jpegs):
        handed_over.extend(map(bytes, jpegs))
        return None if refuses else decode_jpegs(jpegs)

    plain, plain_views = load()
    monkeypatch.setattr(device, "decodes_jpegs", True)
    monkeypatch.setattr(device, "decode_jpegs", on_gpu)
    fast, fast_views = load()
    assert handed_over == files[:1]
    assert (
        [row["load_status"] for row in fast] == [row["load_status"] for row in plain] == ["ok"] * 5 + ["truncated"] * 3
    )
    assert torch.equal(fast_views, plain_views)
    assert (int(fast[0]["phash"], 16) ^ int(plain[0]["phash"], 16)).bit_count() <= 2

import os
import subprocess
import sys

import pytest

from pairsieve.recipe.image import ClipOptions
from pairsieve.recipe.models import REVISIONS
from pairsieve.recipe.recaption import RecaptionOptions
from pairsieve_worker.models.versions import model_version

SIGLIP2 = REVISIONS["timm/ViT-B-16-SigLIP2"]


@pytest.mark.parametrize(
    ("name", "version"),
    [
        (ClipOptions().model, SIGLIP2),
        (ClipOptions().name, SIGLIP2),
        ("hf-hub:timm/ViT-B-16-SigLIP2", SIGLIP2),
        (RecaptionOptions().model, REVISIONS[RecaptionOptions().model]),
        ("timm/ViT-B-16-SigLIP2@0a1b2c", "0a1b2c"),
        ("someone/model", None),
        ("ViT-B-32 (openai)", None),
        ("x" * 300, None),
        ("", None),
    ],
)
def test_a_hub_name_has_the_revision_that_it_is_pinned_to(name, version):
    assert model_version(name) == version


@pytest.mark.parametrize("named", ["{folder}", "local-dir:{folder}", "{folder}/model.safetensors"])
def test_local_weights_have_a_new_version_when_they_change_and_only_then(tmp_path, named):
    name, weights = named.format(folder=tmp_path), tmp_path / "model.safetensors"
    weights.write_bytes(b"first")
    os.utime(weights, (1, 1))
    first = model_version(name)
    (tmp_path / "README.md").write_text("Trained on cats.")
    assert model_version(name) == first

    weights.write_bytes(b"other")
    as_long = model_version(name)
    weights.write_bytes(b"longer")
    os.utime(weights, (1, 1))
    assert len({first, as_long, model_version(name)}) == 3


def test_telling_a_version_imports_no_torch():
    code = "import sys, pairsieve_worker.models.versions; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

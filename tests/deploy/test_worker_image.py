"""Programs under the worker image's variables, with a folder in place of its root. No container is started."""

import os
import re
import shutil
import sys

import orjson
import pytest

from tests.deploy.programs import output_of
from tests.harness import ROOT


@pytest.fixture
def python(tmp_path):
    stage = re.search(r"^FROM \S+ AS worker\n(.*?)^FROM", (ROOT / "Dockerfile").read_text(), re.M | re.S)[1]
    variables = dict(pair.split("=") for line in re.findall(r"^ENV (.*)", stage, re.M) for pair in line.split())
    env = {name: re.sub(r"(?<![^:])/", f"{tmp_path}/", value) for name, value in variables.items()}
    return lambda code: output_of(sys.executable, "-c", code, env=env).split()


def test_weights_and_compiled_kernels_are_kept_in_the_volume(python, tmp_path):
    pytest.importorskip("triton")
    folders = python(
        "import huggingface_hub.constants as hub, triton\n"
        "from torch._inductor.runtime.cache_dir_utils import cache_dir, triton_cache_dir\n"
        "print(hub.HF_HUB_CACHE, cache_dir(), triton_cache_dir(0), triton.knobs.cache.dir)"
    )
    assert [os.path.commonpath([folder, tmp_path / "models"]) for folder in folders] == [str(tmp_path / "models")] * 4


def test_the_driver_is_found_where_gke_mounts_it(python, tmp_path):
    library, program = tmp_path / "usr/local/nvidia/lib64/libdriver.so.1", tmp_path / "usr/local/nvidia/bin/nvidia-smi"
    for file in (library, program):
        file.parent.mkdir(parents=True)
    shutil.copy(orjson.orjson.__file__, library)  # any shared library will do
    program.touch(0o755)
    found = python("import ctypes, shutil; ctypes.CDLL('libdriver.so.1'); print(shutil.which('nvidia-smi'))")
    assert found == [str(program)]

import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from pairsieve_worker.models import int8

pytestmark = pytest.mark.skipif(not int8.supported(), reason="int8 needs an x86 CPU with AVX2")


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def error(layer, inputs):
    exact = layer(inputs)
    return float((int8.Int8Linear(layer)(inputs) - exact).norm() / exact.norm())


@pytest.mark.parametrize("shape", [(256,), (1, 256), (2, 7, 256)])
@pytest.mark.parametrize("bias", [True, False])
def test_a_layer_gives_nearly_the_same(shape, bias):
    assert error(nn.Linear(256, 100, bias=bias), torch.randn(shape)) < 0.02


def test_an_outlier_channel_does_not_drown_the_others(monkeypatch):
    layer, inputs = nn.Linear(256, 256), torch.randn(16, 256)
    layer.weight[:, 3], inputs[:, 3] = 0, 100
    rotated = error(layer, inputs)
    monkeypatch.setattr(int8, "_rotate", torch.clone)
    assert rotated < error(layer, inputs) / 2


def test_a_token_does_not_depend_on_its_batch_mates():
    layer, inputs = int8.Int8Linear(nn.Linear(256, 64)), torch.randn(5, 256)
    inputs[1:] *= 1000
    torch.testing.assert_close(layer(inputs)[:1], layer(inputs[:1]))


def test_a_token_of_zeros_gives_the_bias():
    layer = nn.Linear(64, 64)
    torch.testing.assert_close(int8.Int8Linear(layer)(torch.zeros(1, 64))[0], layer.bias)


def test_only_the_blocks_are_replaced():
    blocks = nn.ModuleList([nn.Sequential(nn.Linear(64, 50), nn.Linear(50, 64))])
    model = nn.ModuleDict({"blocks": blocks, "head": nn.Linear(64, 64)})
    int8.quantize(model)
    assert [type(layer) for layer in (*blocks[0], model["head"])] == [int8.Int8Linear, nn.Linear, nn.Linear]


def test_other_cpus_keep_float32(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "SVE256")
    model = nn.Sequential(nn.Linear(64, 64))
    int8.quantize(model)
    assert type(model[0]) is nn.Linear


def test_the_largest_products_do_not_saturate_without_vnni():
    script = """
import torch
from pairsieve_worker.models import int8

largest = torch.ones(8, 8, 32).matmul(int8._hadamard()).flatten(1)  # all ones once rotated
layer = torch.nn.Linear(256, 8, bias=False).requires_grad_(False)
layer.weight.copy_(largest)
torch.testing.assert_close(int8.Int8Linear(layer)(largest), layer(largest), rtol=0.02, atol=0)
"""
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}, check=True)

"""A stand-in for nvidia-smi shows a GPU, and stubs raise what torch raises when it cannot use one."""

import os

import pytest
import torch

from pairsieve.errors import Unavailable
from pairsieve_worker.models.device import Device
from pairsieve_worker.models.gpu import choose_device
from tests.harness import pairs, run, write_manifest

V100 = 'case "$1" in *uuid*) echo GPU-0f0f0f0f ;; *) echo "Tesla V100-SXM2-16GB, 535.183.01" ;; esac'
OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old (found version 12020). Please update your GPU")
OLD_CARD = RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")
NO_GPUS = RuntimeError("No CUDA GPUs are available")


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "bin/nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin/nvidia-smi").chmod(0o755)

    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    install(V100)
    return install


@pytest.fixture
def cuda(monkeypatch, nvidia_smi):
    def stub(error, available=False, built=True):
        def ones(size, device):
            if error:
                raise error
            return torch.zeros(size)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.version, "cuda", "13.0" if built else None)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 0))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80"])

    return stub


@pytest.mark.parametrize("name", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("error", "torch_is", "cause"),
    [
        (OLD_DRIVER, {}, "driver is too old for CUDA 13.0. Update it"),
        (OLD_CARD, {"available": True}, "card is sm_70, and this build runs only on sm_75, sm_80. Install"),
        (AssertionError("Torch not compiled with CUDA enabled"), {"built": False}, "for the CPU only. Install"),
        (RuntimeError("Found no NVIDIA driver on your system."), {}, "LD_LIBRARY_PATH"),
        (RuntimeError("Error 802: system not yet initialized"), {}, "Error 802"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_an_error_with_the_cause_and_the_ways_out(cuda, name, error, torch_is, cause):
    cuda(error, **torch_is)
    with pytest.raises(Unavailable, match=rf"V100-SXM2-16GB with driver 535\.183\.01.*{cause}.*PAIRSIEVE_DEVICE=cpu"):
        Device(name)
    assert not Device("cpu").is_gpu


def test_a_gpu_that_works_is_taken(cuda):
    cuda(None, available=True)
    assert [str(choose_device(name)) for name in ("auto", "cuda:1", "cpu")] == ["cuda", "cuda:1", "cpu"]


@pytest.mark.parametrize("visible", ["", "-1", "NoDevFiles"])
def test_hiding_the_gpus_is_a_choice(cuda, monkeypatch, visible):
    cuda(NO_GPUS)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert not Device().is_gpu


def test_naming_a_gpu_that_is_not_there_is_a_fault(cuda, monkeypatch):
    cuda(NO_GPUS)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    with pytest.raises(Unavailable, match="CUDA_VISIBLE_DEVICES is '7'"):
        Device()


@pytest.mark.parametrize(
    "script", ["echo No devices were found; exit 6", "echo NVIDIA-SMI has failed because, well, no driver; exit 9"]
)
def test_nvidia_smi_alone_is_no_gpu(cuda, nvidia_smi, script):
    cuda(NO_GPUS)
    nvidia_smi(script)
    assert not Device().is_gpu
    with pytest.raises(Unavailable, match=r"PAIRSIEVE_DEVICE is cuda.*No CUDA GPUs"):
        Device("cuda")


def test_a_driver_that_is_half_updated_is_a_fault(cuda, nvidia_smi):
    cuda(RuntimeError("Error 803: system has unsupported display driver / cuda driver combination"))
    nvidia_smi("echo Failed to initialize NVML: Driver/library version mismatch; exit 18")
    with pytest.raises(Unavailable, match="without a restart"):
        Device()


def test_a_mistyped_device_is_named():
    with pytest.raises(Unavailable, match="PAIRSIEVE_DEVICE is 'gpu'"):
        Device("gpu")


def test_curate_fails_with_the_cause(nvidia_smi, tmp_path):
    """Nothing is stubbed: the real torch finds no such GPU."""
    manifest = write_manifest(tmp_path / "scrape", pairs(2))
    said = run("curate", manifest, "--out", tmp_path / "out", code=1, data_dir=tmp_path / "data").stderr
    assert "Tesla V100" in said
    assert "PAIRSIEVE_DEVICE=cpu" in said
    assert "Traceback" not in said
    assert not (tmp_path / "out/verdicts.parquet").exists()

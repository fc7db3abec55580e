"""Chooses the device. A GPU that is there but cannot be used is an error, not a slow job on the CPU."""

import os
import re
import shutil
import subprocess

import torch

from pairsieve.errors import Unavailable


def choose_device(name: str) -> torch.device:
    """`name` is the setting `device`."""
    if name == "auto" and not torch.cuda.is_available() and (_gpus_are_hidden() or not _listed_gpu()):
        return torch.device("cpu")
    try:
        device = torch.device("cuda" if name == "auto" else name)
    except RuntimeError:
        raise Unavailable(f"PAIRSIEVE_DEVICE is '{name}'. Set it to auto, cpu, cuda or one like cuda:1.") from None
    if device.type == "cuda":
        try:
            # A card that torch has no kernels for counts as available, and fails only when one runs.
            torch.ones(1, device=device).item()
        except (RuntimeError, AssertionError) as error:
            listed = _listed_gpu()
            seen = f"nvidia-smi shows {listed}" if listed else f"PAIRSIEVE_DEVICE is {name}"
            raise Unavailable(
                f"{seen}, but torch {torch.__version__} cannot use the GPU. {_cause(error, device)} "
                "Or set PAIRSIEVE_DEVICE=cpu to do without it."
            ) from error
    return device


def _gpus_are_hidden() -> bool:
    """CUDA stops at the first entry that is no index or UUID, so "", "-1" and Slurm's "NoDevFiles" all ask for none."""
    return not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))


def _listed_gpu() -> str | None:
    """Many machines without a GPU have an nvidia-smi, which then fails."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True, timeout=60)
    if "version mismatch" in listing.stdout + listing.stderr:
        return "a driver that was updated without a restart of the machine"
    gpu = re.search(r"^(.+), ([\d.]+)$", listing.stdout, re.MULTILINE)
    return f"{gpu[1]} with driver {gpu[2]}" if gpu else None


def _cause(error: Exception, device: torch.device) -> str:
    said, cuda = str(error).strip().partition("\n")[0], torch.version.cuda
    if not torch.backends.cuda.is_built():
        return "This build of torch is for the CPU only. Install one that is built for CUDA."
    if "driver on your system is too old" in said:
        return f"The driver is too old for CUDA {cuda}. Update it, or install a torch that is built for an older CUDA."
    if "no kernel image" in said:
        major, minor = torch.cuda.get_device_capability(device)
        return (
            f"The card is sm_{major}{minor}, and this build runs only on {', '.join(torch.cuda.get_arch_list())}. "
            "Install a torch that is built for the card: an older card needs a build for an older CUDA."
        )
    if "Found no NVIDIA driver" in said:
        return "It finds no libcuda.so.1. Install the driver, or add the folder of its libraries to LD_LIBRARY_PATH."
    if "No CUDA GPUs are available" in said and "CUDA_VISIBLE_DEVICES" in os.environ:
        return f"CUDA_VISIBLE_DEVICES is '{os.environ['CUDA_VISIBLE_DEVICES']}', which names none. Correct it."
    return f"It says: {said.rstrip('.')}. Fix that."

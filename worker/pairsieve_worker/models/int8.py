"""Runs a transformer's Linear layers in 8-bit integers on an x86 CPU, with no calibration data and no export step."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from torch import Tensor, nn

_GROUP = 32
_THREADS = 4


def supported() -> bool:
    """Whether oneDNN has fast 8-bit kernels for this CPU."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def quantize(module: nn.Module) -> None:
    """Replace, in place, the Linear layers of the repeated blocks in `module`. Where not `supported`, do nothing."""
    if not supported():
        return
    stacks = [stack for stack in module.modules() if isinstance(stack, nn.ModuleList | nn.Sequential)]
    parents = {parent for stack in stacks for parent in stack.modules()}
    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(_quantize_children, parents))


def _quantize_children(parent: nn.Module) -> None:
    for name, layer in list(parent.named_children()):
        if type(layer) is nn.Linear and layer.in_features % _GROUP == 0:
            setattr(parent, name, Int8Linear(layer))


class Int8Linear(nn.Module):
    """Weights have a scale per output channel and inputs one per token, so no result depends on the batch."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = _rotate(layer.weight.detach().float())
        # Without VNNI the kernel adds two neighbouring products in 16 bits, so a pair's sum must fit in 8 bits too.
        pairs = weight[:, ::2] + weight[:, 1::2]
        self._scales = torch.maximum(_steps(weight), _steps(pairs)).flatten()
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack(weight.div_(self._scales[:, None]).round_().char(), None)
        self._bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach().float().clone()
        # Models read `weight.dtype` to learn what their layers take.
        self.weight = layer.weight.new_empty(0)

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = _rotate(inputs.float()).view(-1, inputs.shape[-1])
        steps = _steps(tokens)
        # Unsigned, around 128: oneDNN's kernels for signed inputs are far slower. So is a cast straight to bytes.
        levels = tokens.mul_(1 / steps).add_(128.5).short().byte()
        sums = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, sums, steps, out=sums).view(*inputs.shape[:-1], -1).to(inputs.dtype)


def _steps(rows: Tensor) -> Tensor:
    """For each row, the step that fits it into -127..127."""
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-20) / 127


def _rotate(rows: Tensor) -> Tensor:
    """Spread each channel over its group, so that an outlier does not take the whole range of 8 bits.

    Inputs and weights get the same rotation, which leaves their product as it was.
    """
    turned: Tensor = torch.ops.mkldnn._linear_pointwise(rows.reshape(-1, _GROUP), _hadamard(), None, "none", [], "")
    return turned.view(rows.shape)


@cache
def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < _GROUP:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    # Mixed signs keep channels that share a mean from piling up in one.
    signs = torch.randint(2, (_GROUP,), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs * float(_GROUP**-0.5)

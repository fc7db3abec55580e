"""Loads a folder in open_clip's format from its safetensors, skipping the random initialisation, which takes seconds.

The meta device would save as much, but would lose the buffers that a model computes, such as its causal mask.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import open_clip
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# In open_clip's order. A repository may hold transformers' weights too, under the last name.
_USUAL_NAMES = ("open_clip_model.safetensors", "open_clip_pytorch_model.safetensors", "model.safetensors")
_RANDOM_FILLING = {"normal_", "uniform_", "kaiming_uniform_"}
_RESHAPING = {"erfinv_", "mul_", "add_", "clamp_"}  # how timm makes a truncated normal of uniform numbers

# It warns of random weights between the two steps of `load_open_clip`.
logging.getLogger("open_clip.factory").addFilter(lambda record: "initialized randomly" not in record.getMessage())


def load_open_clip(folder: Path) -> Any:
    """The file is chosen here, since open_clip would prefer a pickle to some safetensors."""
    files = sorted(folder.glob("*.safetensors"))
    weights = next((folder / name for name in _USUAL_NAMES if folder / name in files), files[0])
    with _SkipRandomInit():
        model = open_clip.create_model(f"local-dir:{folder}", load_weights=False, pretrained_text=False)
    with _AssignWithoutCopy():
        open_clip.load_checkpoint(model, str(weights), strict=True)
    return model.eval()


class _SkipRandomInit(TorchFunctionMode):
    """Leaves out the random filling of a parameter, and the arithmetic on it that directly follows."""

    _just_skipped: Tensor | None = None

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        target = args[0] if args else kwargs.get("tensor")
        if isinstance(target, nn.Parameter) and (
            func.__name__ in _RANDOM_FILLING or (func.__name__ in _RESHAPING and target is self._just_skipped)
        ):
            self._just_skipped = target
            return target
        self._just_skipped = None
        return func(*args, **kwargs)


class _AssignWithoutCopy(TorchFunctionMode):
    """Parameters use the file's tensors themselves, not copies."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.copy_ and isinstance(args[0], nn.Parameter) and args[0].shape == args[1].shape:
            args[0].data = args[1].to(args[0].dtype)
            return args[0]
        return func(*args, **(kwargs or {}))

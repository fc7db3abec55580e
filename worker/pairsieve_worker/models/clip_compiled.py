"""Compiling CLIP and tokenizing in subprocesses. Both take seconds to set up, so only a busy GPU worker does it."""

import copy
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pairsieve_worker.models.clip_towers import load_tokenizer, transformer_blocks

_tokenizer = cache(load_tokenizer)


def tokenize(folder: Path, captions: list[str]) -> np.ndarray:
    """In a subprocess this leaves the GIL to the threads that feed the GPU."""
    tokens: np.ndarray = _tokenizer(folder)(captions).numpy()
    return tokens


def compiled_copy(model: nn.Module) -> Any:
    """Block by block: the blocks of a tower share their code, so it is compiled once, and torch caches it on disk."""
    twin = copy.deepcopy(model)
    for block in transformer_blocks(twin):
        block.forward = _for_any_batch_size(torch.compile(block.forward, fullgraph=True))
    return twin


def _for_any_batch_size(forward: Any) -> Any:
    def call(tokens: Tensor, *args: Any, **kwargs: Any) -> Any:
        torch._dynamo.maybe_mark_dynamic(tokens, 0)
        return forward(tokens, *args, **kwargs)

    return call

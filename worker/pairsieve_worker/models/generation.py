"""Greedy decoding by transformers' own `generate`, which serves any model."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from pairsieve_worker.models.device import Device


class PlainGeneration:
    def __init__(self, model: Any, device: Device) -> None:
        self._model, self._device = model, device
        self.batch_size = 64 if device.is_gpu else 4
        # The device is released between layers, so that single pairs need not wait for a whole answer.
        for stack in model.modules():
            if isinstance(stack, nn.ModuleList):
                for layer in stack:
                    layer.forward = device.turn()(layer.forward)

    @torch.inference_mode()
    def answer(self, inputs: Any, max_tokens: int, stop: Collection[int]) -> list[list[int]]:
        """New tokens for each row of `inputs`, a processor's output, up to a `stop` token."""
        lengths = []

        # Models differ in how much of the prompt they return; the first step shows where the answer begins.
        def note_length(tokens: Tensor, scores: Tensor) -> Tensor:
            lengths.append(tokens.shape[1])
            return scores

        rows = self._model.generate(
            **inputs.to(self._device.torch, dtype=self._model.dtype),
            max_new_tokens=max_tokens,
            do_sample=False,
            num_beams=1,
            logits_processor=[note_length],
        )
        return [_up_to(stop, row) for row in rows[:, lengths[0] :].tolist()]


def _up_to(stop: Collection[int], row: list[int]) -> list[int]:
    return next((row[: index + 1] for index, token in enumerate(row) if token in stop), row)

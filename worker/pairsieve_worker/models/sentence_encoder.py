"""A sentence encoder, to tell how far a new caption agrees with the old one."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from pairsieve_worker.models.device import Device
from pairsieve_worker.models.hub import find_model
from pairsieve_worker.models.transformers_loading import SAFELY, loading

# Where sentence-transformers cuts a text for MiniLM.
_MAX_TOKENS = 256


class SentenceEncoder:
    def __init__(self, model: str, device: Device) -> None:
        self.files = find_model(model)
        self._device = device
        with loading(self.files, "a sentence encoder", "recaption.agreement_model"):
            self._tokenizer = AutoTokenizer.from_pretrained(self.files.folder, trust_remote_code=False)
            self._model = AutoModel.from_pretrained(self.files.folder, dtype=torch.float32, **SAFELY).to(device.torch)
        self._tokenizing = threading.Lock()

    def agreement(self, old: Sequence[str], new: Sequence[str]) -> np.ndarray:
        """The cosine of each old caption with its new one."""
        if not len(old):
            return np.empty(0, np.float32)
        return functional.cosine_similarity(self._embed(list(old)), self._embed(list(new))).numpy()

    def _embed(self, texts: list[str]) -> Tensor:
        def mean_of_tokens(part: slice) -> Tensor:
            longest = min(_MAX_TOKENS, self._tokenizer.model_max_length)
            with self._tokenizing:
                tokens = self._tokenizer(
                    texts[part], padding=True, truncation=True, max_length=longest, return_tensors="pt"
                )
            with self._device.turn():
                states: Tensor = self._model(**tokens.to(self._device.torch)).last_hidden_state
                mask: Tensor = tokens["attention_mask"][..., None]
                return ((states * mask).sum(1) / mask.sum(1)).cpu()

        batches = self._device.in_batches("the sentence encoder", len(texts), self._device.batch_size, mean_of_tokens)
        return torch.cat(batches)

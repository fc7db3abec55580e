"""A CLIP or SigLIP model: unit-length embeddings of images and of captions."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import open_clip
import torch
from torch import Tensor
from torch.nn import functional

from pairsieve.errors import InvalidInput
from pairsieve_worker.models.clip_compiled import compiled_copy, tokenize
from pairsieve_worker.models.clip_towers import load_tokenizer, load_towers, quantize_towers
from pairsieve_worker.models.device import Device
from pairsieve_worker.models.hub import ModelFiles, find_model
from pairsieve_worker.models.transformers_loading import loading
from pairsieve_worker.processes.pool import ProcessPool

log = logging.getLogger(__name__)

# Captions are shortened first, since tokenizers read all of one, some in quadratic time. No token is this long.
_CHARACTERS_PER_TOKEN = 32
_BUSY_AFTER = 10_000  # images
_SMALLEST_COMPILED = 32


def find_clip(model: str, pretrained: str | None) -> ModelFiles:
    """The files of an open_clip name and tag, or of a repository or folder in its format or transformers'."""
    files = find_model(
        model.removeprefix("hf-hub:").removeprefix("local-dir:") if "/" in model else _repo(model, pretrained)
    )
    for needed in (("open_clip_config.json", "config.json"), ("*.safetensors",)):
        if not any(any(files.folder.glob(pattern)) for pattern in needed):
            raise InvalidInput(
                f"The model '{files.name}' has no {' or '.join(needed)}. Name a repository or folder that holds an "
                "open_clip or transformers configuration and its weights as safetensors; other formats are not loaded.",
                "clip.model",
            )
    return files


def _repo(model: str, pretrained: str | None) -> str:
    repo: str = open_clip.get_pretrained_cfg(model, pretrained or "").get("hf_hub")
    if not repo:
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(model)) or "none; check clip.model"
        raise InvalidInput(
            f"open_clip has no weights '{pretrained}' on the hub for '{model}'. Its tags: {tags}.", "clip.pretrained"
        )
    return repo.rpartition("/")[0]  # what follows the last slash is a file's name, or nothing


class Clip:
    """Unless the device is `exact`, the towers run in int8 on a CPU, and compiled on a GPU that has much to do."""

    def __init__(self, model: str, pretrained: str | None, device: Device) -> None:
        self.files = find_clip(model, pretrained)
        self._device = device
        with loading(self.files, "a CLIP or SigLIP model", "clip.model"):
            self._model, config = load_towers(self.files.folder)
            self._tokenizer = load_tokenizer(self.files.folder)
        self._model.to(device.torch, device.dtype)
        if not device.is_gpu and not device.exact:
            quantize_towers(self._model)
        self._tokenizing = threading.Lock()
        self._tokenizers = ProcessPool(3)
        self._compiling = threading.Lock()
        self._compiled: Any = None
        self._embedded = 0
        self.side: int = config["size"] if isinstance(config["size"], int) else config["size"][0]
        self.crop: bool = config["resize_mode"] != "squash"
        self.logit_scale = float(self._model.logit_scale.detach().exp())
        self._mean, self._std = (
            255 * torch.tensor(config[name], device=device.torch).view(3, 1, 1) for name in ("mean", "std")
        )

    def embed_images(self, views: Tensor) -> Tensor:
        """`views` is `ImageTensors.resized(self.side, self.crop)`."""
        self._embedded += len(views)
        is_busy = self._embedded > _BUSY_AFTER and self._device.is_gpu and not self._device.exact
        if is_busy and self._compiling.acquire(blocking=False):
            threading.Thread(target=self.compile, daemon=True).start()
        return functional.normalize(self._device.run("the image tower", self._image_tower, views))

    def embed_captions(self, captions: Sequence[str]) -> Tensor:
        """A caption longer than the model's context is cut to fit."""
        longest = _CHARACTERS_PER_TOKEN * self._tokenizer.context_length
        captions = [caption[:longest] for caption in captions]
        if self._compiled and len(captions) >= _SMALLEST_COMPILED:
            tokens = torch.from_numpy(self._tokenizers.map(partial(tokenize, self.files.folder), [captions])[0])
        else:
            with self._tokenizing:
                tokens = self._tokenizer(captions)
        return functional.normalize(self._device.run("the text tower", self._text_tower, tokens))

    def compile(self) -> None:
        """The uncompiled model serves until this is done, and stays if it fails, as it does without a C compiler."""
        self._device.enter_thread()
        size = self._device.batch_size
        try:
            with ThreadPoolExecutor() as waiting, self._device.turn():
                texts = [[""] * size] * self._tokenizers.count
                tokenized = waiting.submit(self._tokenizers.map, partial(tokenize, self.files.folder), texts)
                twin = compiled_copy(self._model)
                twin.encode_image(self._normalized(self._mean.new_zeros(size, 3, self.side, self.side)))
                twin.encode_text(self._device.upload(tokenized.result()[0]))
                self._device.wait()
        except Exception as error:
            log.warning("%s runs uncompiled, since compiling failed: %s", self.files.name, error)
        else:
            self._compiled = twin
            log.info("Compiled %s.", self.files.name)

    def _towers(self, batch_size: int) -> Any:
        return self._compiled if self._compiled and batch_size >= _SMALLEST_COMPILED else self._model

    def _image_tower(self, views: Tensor) -> Tensor:
        features: Tensor = self._towers(len(views)).encode_image(self._normalized(views))
        return features

    def _text_tower(self, tokens: Tensor) -> Tensor:
        features: Tensor = self._towers(len(tokens)).encode_text(tokens)
        return features

    def _normalized(self, views: Tensor) -> Tensor:
        return ((views - self._mean) / self._std).to(self._device.dtype)

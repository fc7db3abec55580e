"""Writes captions with any of transformers' image-to-text models."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoImageProcessor, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer, TrOCRProcessor

from pairsieve.recipe.recaption import RecaptionOptions
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.device import Device
from pairsieve_worker.models.generation import PlainGeneration
from pairsieve_worker.models.hub import find_model
from pairsieve_worker.models.smolvlm import SmolVlm, is_smolvlm
from pairsieve_worker.models.transformers_loading import SAFELY, loading
from pairsieve_worker.text.chatter import THOUGHT_END, THOUGHT_START
from pairsieve_worker.text.sentences import whole_sentences


class Captioner:
    def __init__(self, model: str, device: Device) -> None:
        self.files = find_model(model)
        self._device = device
        with loading(self.files, "an image-to-text model", "recaption.model"):
            self._processor = _load_processor(self.files.folder)
            loaded = AutoModelForImageTextToText.from_pretrained(self.files.folder, dtype=_dtype(device), **SAFELY)
        loaded.to(device.torch)
        self._tokenizer = self._processor.tokenizer
        self._tokenizer.padding_side = "left"
        self._tokenizing = threading.Lock()
        self._is_chat = bool(self._processor.chat_template)
        ends = loaded.generation_config.eos_token_id
        # BLIP ends a caption with its tokenizer's separator.
        self._stop = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.sep_token_id} - {None}
        # Control tokens are left out of an answer, except those that mark where its reasoning starts and ends.
        self._silent = {
            number
            for number, token in self._tokenizer.added_tokens_decoder.items()
            if token.special and not THOUGHT_START.search(token.content) and not THOUGHT_END.search(token.content)
        }
        self._tile: int | None = None
        self._model: SmolVlm | PlainGeneration
        if is_smolvlm(loaded.config):
            # One tile for each picture: the default of 13 to 17 costs that many times as much.
            self._tile = loaded.config.vision_config.image_size
            self._processor.image_processor.do_image_splitting = self._processor.image_processor.do_resize = False
        if self._tile and not device.exact:
            self._model = SmolVlm(loaded, self._processor.image_processor, device)
        else:
            self._model = PlainGeneration(loaded, device)
        self.batch_size = self._model.batch_size

    def caption(self, tensors: ImageTensors, options: RecaptionOptions) -> list[str]:
        """One caption a picture, by greedy decoding; empty where the model wrote nothing usable."""
        return self.read(self.answers(tensors, options), options)

    def answers(self, tensors: ImageTensors, options: RecaptionOptions) -> list[list[int]]:
        """The tokens that the model writes for each picture."""

        def answer(part: slice) -> list[list[int]]:
            images: Any = tensors.images[part]
            if self._tile:
                images = ImageTensors(images).resized(self._tile)
            if isinstance(self._model, SmolVlm):
                prompt = self._inputs(images[:1], options)["input_ids"][0]
                return self._model.answer(images, prompt, options.max_tokens, self._stop)
            return self._model.answer(self._inputs(images, options), options.max_tokens, self._stop)

        batches = self._device.in_batches(self.files.name, len(tensors), self.batch_size, answer)
        return [row for batch in batches for row in batch]

    def read(self, answers: list[list[int]], options: RecaptionOptions) -> list[str]:
        """Decode the tokens of `answers` into captions."""
        with self._tokenizing:
            start = self._plain(options.answer_start) if self._is_chat else ""
            first = self._tokenizer.encode(start, add_special_tokens=False)
            spoken = [[token for token in first + answer if token not in self._silent] for answer in answers]
            texts = self._tokenizer.batch_decode(spoken)
            # Some templates open the reasoning themselves. An answer that never closes it is all reasoning.
            if self._is_chat and _leaves_reasoning_open(self._question(options)):
                texts = [f"<think>{text}" for text in texts]
        return [
            whole_sentences(text, cut=answer[-1] not in self._stop) for text, answer in zip(texts, answers, strict=True)
        ]

    def _inputs(self, images: Sequence[Tensor] | Tensor, options: RecaptionOptions) -> Any:
        """A model with no chat template is shown the pictures alone."""
        images = [image.cpu() for image in images]
        if not self._is_chat:
            return self._processor(images=images, return_tensors="pt")
        with self._tokenizing:
            question = self._question(options)
            return self._processor(
                images=[[image] for image in images],
                text=[question] * len(images),
                add_special_tokens=not question.startswith(self._tokenizer.bos_token or ()),
                padding=True,
                return_tensors="pt",
            )

    def _question(self, options: RecaptionOptions) -> str:
        chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": self._plain(options.prompt)}]}]
        if start := self._plain(options.answer_start):
            chat.append({"role": "assistant", "content": [{"type": "text", "text": start}]})
        return str(
            self._processor.apply_chat_template(
                chat, add_generation_prompt=not start, continue_final_message=bool(start)
            )
        )

    def _plain(self, text: str) -> str:
        """Without the model's control tokens: an "<image>" in a prompt would ask for a second picture."""
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special:
                text = text.replace(token.content, " ")
        return text.strip()


def _leaves_reasoning_open(question: str) -> bool:
    return any(start.end() == len(question.rstrip()) for start in THOUGHT_START.finditer(question))


def _load_processor(folder: Path) -> Any:
    processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    if hasattr(processor, "tokenizer"):
        return processor
    # An encoder joined to a decoder (ViT-GPT2) has no processor class of its own, and TrOCR's is just the two halves.
    halves = (half.from_pretrained(folder, trust_remote_code=False) for half in (AutoImageProcessor, AutoTokenizer))
    return TrOCRProcessor(*halves)


def _dtype(device: Device) -> torch.dtype:
    """bfloat16 where the hardware has it. Never float16, which many language models overflow."""
    if device.is_gpu:
        native = torch.cuda.get_device_capability(device.torch) >= (8, 0)
    else:
        uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
        native = uses_avx512 and torch.cpu.get_capabilities()["avx512_bf16"]
    return torch.bfloat16 if native and not device.exact else torch.float32

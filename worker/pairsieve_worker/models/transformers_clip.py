"""A CLIP or SigLIP model in transformers' format, behind the interface that open_clip's models have."""

from pathlib import Path
from typing import Any

from open_clip.tokenizer import get_clean_fn
from torch import Tensor, nn
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoTokenizer

from pairsieve_worker.models.transformers_loading import SAFELY

# How open_clip cleans a caption for each type. SigLIP was trained on lower case without punctuation.
_CLEANING = {"clip": "lower", "siglip": "canonicalize"}


class TransformersTowers(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        config = _read_config(folder)
        self._model: Any = AutoModel.from_pretrained(folder, dtype="float32", **SAFELY)
        self.logit_scale = self._model.logit_scale
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self.preprocessing = {
            "size": config.vision_config.image_size,
            "resize_mode": "shortest" if getattr(processor, "do_center_crop", False) else "squash",
            "mean": processor.image_mean,
            "std": processor.image_std,
        }

    def encode_image(self, pixels: Tensor) -> Tensor:
        features: Tensor = self._model.get_image_features(pixel_values=pixels).pooler_output
        return features

    def encode_text(self, tokens: Tensor) -> Tensor:
        """No mask: CLIP's attention never looks ahead at the padding, and SigLIP was trained to read it."""
        features: Tensor = self._model.get_text_features(input_ids=tokens).pooler_output
        return features


class TransformersTokenizer:
    def __init__(self, folder: Path) -> None:
        config = _read_config(folder)
        self.context_length: int = config.text_config.max_position_embeddings
        self._clean = get_clean_fn(_CLEANING[config.model_type])
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, padding_side="right")

    def __call__(self, captions: list[str]) -> Tensor:
        tokens: Tensor = self._tokenizer(
            [self._clean(caption) for caption in captions],
            padding="max_length",
            max_length=self.context_length,
            truncation=True,
            return_tensors="pt",
        )["input_ids"]
        return tokens


def _read_config(folder: Path) -> Any:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.model_type not in _CLEANING:
        raise ValueError(f"its model_type is '{config.model_type}', not {' or '.join(_CLEANING)}.")
    return config

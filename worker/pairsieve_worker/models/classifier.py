"""Any Hugging Face image classifier, in transformers' or timm's format."""

import difflib

import numpy as np
import torch
from torch import Tensor
from transformers import AutoImageProcessor, AutoModelForImageClassification, TimmWrapperImageProcessor

from pairsieve.errors import InvalidInput
from pairsieve.recipe.options import nearest
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.device import Device
from pairsieve_worker.models.hub import find_model
from pairsieve_worker.models.transformers_loading import SAFELY, loading


class Classifier:
    def __init__(self, model: str, device: Device) -> None:
        self.files = find_model(model)
        self._device = device
        with loading(self.files, "an image classifier", "safety.model"):
            self._processor = AutoImageProcessor.from_pretrained(self.files.folder, trust_remote_code=False)
            self._model, loaded = AutoModelForImageClassification.from_pretrained(
                self.files.folder, dtype=device.dtype, output_loading_info=True, **SAFELY
            )
            # transformers would make up a random head for an encoder that has none.
            if loaded["missing_keys"]:
                raise ValueError(f"It has no weights for {min(loaded['missing_keys'])}.")
        self._model.to(device.torch)
        config = self._model.config
        self._labels = [config.id2label[index].lower() for index in range(config.num_labels)]
        self._exclusive = config.num_labels > 1 and config.problem_type != "multi_label_classification"
        self._side = max(self._preprocess(torch.zeros(1, 3, 224, 224, dtype=torch.uint8)).shape[2:])

    def probability(self, images: ImageTensors, label: str) -> np.ndarray:
        """Pictures are squashed to a square, not cropped to one, so that the ends of a long one are screened too."""
        columns = self._columns(label)
        logits = self._device.run("the classifier", self._logits, images.resized(self._side))
        if self._exclusive:
            return logits.softmax(1)[:, columns].sum(1).numpy()
        return logits[:, columns].amax(1).sigmoid().numpy()

    def _columns(self, label: str) -> list[int]:
        """ImageNet's labels list synonyms ("tabby, tabby cat"), and any one of them will do."""
        synonyms = [[name, *name.split(", ")] for name in self._labels]
        columns = [column for column, names in enumerate(synonyms) if label.lower() in names]
        if not columns:
            closest = difflib.get_close_matches(label.lower(), set().union(*synonyms), n=10, cutoff=0)
            raise InvalidInput(f"'{self.files.name}' has no label '{label}'. {nearest(label, closest)}", "safety.label")
        return columns

    def _logits(self, views: Tensor) -> Tensor:
        logits: Tensor = self._model(pixel_values=self._preprocess(views).to(views.device, self._device.dtype)).logits
        return logits

    def _preprocess(self, views: Tensor) -> Tensor:
        # timm takes a tensor to be scaled to 0-1 already; transformers' own processors scale it themselves.
        images = views / 255 if isinstance(self._processor, TimmWrapperImageProcessor) else views
        pixels: Tensor = self._processor(images, return_tensors="pt")["pixel_values"]
        return pixels

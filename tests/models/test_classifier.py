from pathlib import Path

import pytest
import torch
from PIL import Image
from torchvision.transforms.functional import pil_to_tensor
from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor, ViTModel

from pairsieve.errors import InvalidInput
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.classifier import Classifier

PHOTOS = Path(__file__).parents[2] / "examples/photos/images"


@pytest.fixture(scope="module")
def pictures():
    return ImageTensors([pil_to_tensor(Image.open(PHOTOS / name)) for name in ("coffee.jpg", "cat.jpg")])


@pytest.fixture(scope="module")
def imagenet(device):
    return Classifier("timm/resnet18.a1_in1k", device)


def save_vit(folder, architecture=ViTForImageClassification, labels=("normal", "NSFW"), **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = ViTConfig(image_size=32, initializer_range=0.3, id2label=dict(enumerate(labels)), **sizes, **settings)
    model, processor = architecture(config).eval(), ViTImageProcessor(size={"height": 32, "width": 32})
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return lambda pictures: model(**processor(pictures.resized(32), return_tensors="pt")).logits.detach()


def test_a_timm_model_finds_its_label_in_any_case(imagenet, pictures):
    coffee, cat = imagenet.probability(pictures, "Espresso")
    assert coffee > 0.3
    assert cat < 0.01


def test_one_of_a_labels_synonyms_is_enough(imagenet, pictures):
    whole = imagenet.probability(pictures, "tabby, tabby cat")
    assert imagenet.probability(pictures, "tabby").tolist() == whole.tolist()


@pytest.mark.parametrize(("label", "hint"), [("expresso", "Did you mean 'espresso'?"), ("zzzzqqqq", "Choose from")])
def test_an_unknown_label_names_the_nearest(imagenet, pictures, label, hint):
    with pytest.raises(InvalidInput) as raised:
        imagenet.probability(pictures, label)
    assert raised.value.field == "safety.label"
    assert hint in str(raised.value)
    assert len(str(raised.value)) < 400


def test_a_transformers_model_gives_its_softmax(tmp_path, device, pictures):
    logits = save_vit(tmp_path)(pictures)
    found = Classifier(str(tmp_path), device).probability(pictures, "nsfw")
    assert found == pytest.approx(logits.softmax(1)[:, 1].numpy(), abs=5e-3)


@pytest.mark.parametrize(
    "settings", [{"labels": ["nsfw"]}, {"labels": ["nsfw", "text"], "problem_type": "multi_label_classification"}]
)
def test_labels_that_do_not_compete_give_a_sigmoid(tmp_path, device, pictures, settings):
    logits = save_vit(tmp_path, **settings)(pictures)
    found = Classifier(str(tmp_path), device).probability(pictures, "nsfw")
    assert found == pytest.approx(logits[:, 0].sigmoid().numpy(), abs=5e-3)


def test_an_encoder_with_no_head_is_refused(tmp_path, device):
    save_vit(tmp_path, ViTModel)
    with pytest.raises(InvalidInput, match="no weights for classifier"):
        Classifier(str(tmp_path), device)


def test_pickled_weights_are_refused(tmp_path, device):
    save_vit(tmp_path)
    torch.save(ViTForImageClassification.from_pretrained(tmp_path).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(InvalidInput, match="safetensors"):
        Classifier(str(tmp_path), device)

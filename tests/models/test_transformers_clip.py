import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torchvision.transforms.functional import pil_to_tensor

from pairsieve.errors import InvalidInput
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.clip import Clip
from pairsieve_worker.models.device import Device
from tests.harness import EXAMPLES

TOWER = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
WORDS = ["<pad>", "<unk>", "a", "cat", "cup", "of", "coffee", "<end>"]
TEXT = {**TOWER, "vocab_size": 8, "max_position_embeddings": 16, "bos_token_id": 1, "eos_token_id": 7}
VISION = {**TOWER, "image_size": 32, "patch_size": 8}
SIZES = {
    "CLIP": {"size": {"shortest_edge": 32}, "crop_size": {"height": 32, "width": 32}},
    "Siglip": {"size": {"height": 32, "width": 32}},
}


def save_tokenizer(folder):
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 7)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<end>")
    tokenizer.save_pretrained(folder)
    return tokenizer


@pytest.mark.parametrize("family", SIZES)
def test_a_folder_gives_what_transformers_gives(family, tmp_path):
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(text_config=TEXT, vision_config=VISION)
    model = getattr(transformers, f"{family}Model")(config).eval()
    processor = getattr(transformers, f"{family}ImageProcessor")(**SIZES[family])
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    tokens = save_tokenizer(tmp_path)(["a cat", "a cup of coffee"], padding="max_length", max_length=16)
    images = [Image.open(EXAMPLES / f"photos/images/{name}.jpg") for name in ("cat", "coffee")]
    with torch.no_grad():
        theirs = model(input_ids=torch.tensor(tokens["input_ids"]), **processor(images, return_tensors="pt"))

    for exact in (True, False):
        clip = Clip(str(tmp_path), None, Device("cpu", exact=exact))
        views = ImageTensors([pil_to_tensor(image) for image in images]).resized(clip.side, clip.crop)
        assert (clip.embed_images(views) * theirs.image_embeds).sum(1).min() > 0.995
        captions = clip.embed_captions(["A cat", "a cup of coffee"])
        torch.testing.assert_close(captions, theirs.text_embeds, atol=1e-5 if exact else 0.02, rtol=0)


def test_another_type_of_model_is_refused_by_name(tmp_path):
    transformers.ViTModel(transformers.ViTConfig(**VISION)).save_pretrained(tmp_path)
    with pytest.raises(InvalidInput, match="its model_type is 'vit', not clip or siglip") as raised:
        Clip(str(tmp_path), None, Device("cpu"))
    assert raised.value.field == "clip.model"

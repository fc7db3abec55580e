import json
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from pairsieve.errors import InvalidInput
from pairsieve.recipe.models import CLIP_MODELS
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models import hub, int8
from pairsieve_worker.models.clip import Clip, find_clip
from pairsieve_worker.models.device import Device

PHOTOS = Path(__file__).resolve().parents[2] / "examples" / "photos"
TEXT = {"width": 64, "heads": 2, "layers": 2, "context_length": 16}
VISION = {"image_size": 32, "width": 64, "head_width": 32, "layers": 2, "patch_size": 8}
TINY = {
    "transformer": {"vision_cfg": VISION, "text_cfg": TEXT, "quick_gelu": True},
    "resnet": {"vision_cfg": {"image_size": 64, "width": 8, "layers": [1, 1, 1, 1]}, "text_cfg": TEXT},
    "timm": {"vision_cfg": {"image_size": 160, "timm_model_name": "test_vit", "timm_pool": "token"}, "text_cfg": TEXT},
    "coca": {
        "vision_cfg": {**VISION, "attentional_pool": True, "attn_pooler_heads": 2, "output_tokens": True},
        "text_cfg": {**TEXT, "embed_cls": True, "output_tokens": True},
        "multimodal_cfg": TEXT,
        "custom_text": True,
    },
}


@pytest.fixture(scope="module")
def pairs():
    rows = [json.loads(line) for line in (PHOTOS / "captions.jsonl").read_text().splitlines()][:5]
    images = [Image.open(next(PHOTOS.rglob(row["file"]))).convert("RGB") for row in rows]
    pictures = ImageTensors([torch.from_numpy(np.array(image)).permute(2, 0, 1) for image in images])
    return pictures, [row["captions"][0] for row in rows]


def embed(clip, pairs):
    pictures, captions = pairs
    return clip.embed_images(pictures.resized(clip.side, clip.crop)), clip.embed_captions(captions)


@pytest.fixture(scope="module")
def embedded(clip, pairs):
    return embed(clip, pairs)


def test_the_threshold_parts_true_captions_from_others(embedded):
    images, captions = embedded
    passed = images @ captions.T >= CLIP_MODELS["ViT-B-16-SigLIP2", "webli"].min_score
    assert torch.equal(passed, torch.eye(5, dtype=torch.bool))


def test_the_fast_path_agrees_with_float32(embedded, pairs):
    images, captions = embedded
    exact_images, exact_captions = embed(Clip("ViT-B-16-SigLIP2", "webli", Device(exact=True)), pairs)
    assert (images * exact_images).sum(1).min() >= 0.997
    assert (captions * exact_captions).sum(1).min() >= 0.997
    assert (images @ captions.T - exact_images @ exact_captions.T).square().mean().sqrt() <= 0.003


def test_an_embedding_does_not_depend_on_its_batch_mates(clip, embedded, pairs):
    alone = embed(clip, (ImageTensors(pairs[0].images[:1]), pairs[1][:1]))
    for one, together in zip(alone, embedded, strict=True):
        torch.testing.assert_close(one, together[:1], atol=2e-3, rtol=0)


def test_any_caption_can_be_embedded(clip):
    embeddings = clip.embed_captions(["", "猫", "a dog " * 100, "a dog " * 16_000])
    torch.testing.assert_close(embeddings.norm(dim=1), torch.ones(4))
    torch.testing.assert_close(embeddings[2], embeddings[3])


@pytest.mark.parametrize("kind", TINY)
def test_a_folder_gives_what_open_clip_gives(kind, tmp_path, pairs):
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": {"embed_dim": 64, **TINY[kind]}}))
    torch.manual_seed(0)
    model = open_clip.create_model(f"local-dir:{tmp_path}").eval()
    save_file(model.state_dict(), tmp_path / "open_clip_model.safetensors")
    exact, fast = (Clip(str(tmp_path), None, Device("cpu", exact=exact)) for exact in (True, False))
    mean, std = (torch.tensor(v).view(3, 1, 1) for v in (open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD))
    with torch.no_grad():
        images = model.encode_image((pairs[0].resized(exact.side, crop=True) / 255 - mean) / std, normalize=True)
        captions = model.encode_text(open_clip.get_tokenizer(f"local-dir:{tmp_path}")(pairs[1]), normalize=True)

    torch.testing.assert_close(embed(exact, pairs), (images, captions), atol=1e-5, rtol=0)
    fast_images, fast_captions = embed(fast, pairs)
    torch.testing.assert_close((fast_images, fast_captions), (images, captions), atol=0.02, rtol=0)
    assert torch.allclose(fast_captions, captions, atol=1e-5) != int8.supported()


@pytest.mark.parametrize(("model", "pretrained"), CLIP_MODELS)
def test_known_models_name_open_clips_own_repository(model, pretrained):
    repos = {"webli": f"timm/{model}", "openai": "timm/vit_base_patch32_clip_224.openai"}
    assert open_clip.get_pretrained_cfg(model, pretrained)["hf_hub"] == repos[pretrained] + "/"


def test_an_unknown_tag_lists_the_known_ones():
    with pytest.raises(InvalidInput, match="laion2b_s34b_b79k"):
        find_clip("ViT-B-32", "webli")


@pytest.mark.parametrize(
    ("present", "lacking"), [("open_clip_config.json", "safetensors"), ("model.safetensors", "open_clip_config.json")]
)
def test_a_repository_in_another_format_is_refused(present, lacking, tmp_path, monkeypatch):
    (tmp_path / present).touch()
    monkeypatch.setattr(hub, "snapshot_download", lambda *args, **kwargs: tmp_path)
    with pytest.raises(InvalidInput, match=rf"'someone/clip' has no \S*{lacking}"):
        find_clip("someone/clip", None)

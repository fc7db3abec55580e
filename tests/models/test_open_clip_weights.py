import json

import open_clip
import pytest
import torch
import transformers
from open_clip import factory
from safetensors.torch import save_file
from torch import nn

from pairsieve_worker.models.clip_towers import load_towers
from tests.models.test_clip import TEXT, TINY, VISION


def timm_tower(name, side=160):
    return {"vision_cfg": {"image_size": side, "timm_model_name": name, "timm_pool": "avg"}, "text_cfg": TEXT}


ARCHITECTURES = TINY | {
    "layer scale": {"vision_cfg": {**VISION, "ls_init_value": 0.1}, "text_cfg": TEXT, "init_logit_bias": -10},
    "fixed positions": {"vision_cfg": {**VISION, "pos_embed_type": "sin_cos_2d"}, "text_cfg": TEXT},
    "convnext": timm_tower("test_convnext"),  # truncated normals, and a head that is scaled in place
    "efficientnet": timm_tower("test_efficientnet"),
    "nfnet": timm_tower("test_nfnet"),
    "eva": timm_tower("eva02_tiny_patch14_224", 224),  # rotary buffers, and weights divided by their depth
}


def configure(folder, architecture):
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": {"embed_dim": 64, **architecture}}))


def trained(folder, dtype=torch.float32):
    """Weights in which nothing is as a new model has it."""
    weights = open_clip.create_model(f"local-dir:{folder}", load_weights=False, pretrained_text=False).state_dict()
    return {
        name: torch.rand(tensor.shape).to(dtype) if tensor.is_floating_point() else tensor + 1
        for name, tensor in weights.items()
    }


def tensors(model):
    return dict(model.named_parameters(remove_duplicate=False)) | dict(model.named_buffers(remove_duplicate=False))


def assert_equal_to_a_plain_load(folder, dtype=torch.float32):
    save_file(trained(folder, dtype), folder / "open_clip_model.safetensors")
    plain = open_clip.create_model(f"local-dir:{folder}", require_pretrained=True)
    torch.testing.assert_close(tensors(load_towers(folder)[0]), tensors(plain), rtol=0, atol=0)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_weights_and_buffers_equal_those_of_a_plain_load(kind, tmp_path):
    configure(tmp_path, ARCHITECTURES[kind])
    assert_equal_to_a_plain_load(tmp_path)


def test_so_do_half_precision_weights_with_a_text_tower_of_transformers(tmp_path):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.XLMRobertaConfig(vocab_size=50, **sizes).save_pretrained(tmp_path / "text")
    text = {"hf_model_name": str(tmp_path / "text"), "hf_pooler_type": "mean_pooler"}
    configure(tmp_path, {"vision_cfg": VISION, "text_cfg": text})
    assert_equal_to_a_plain_load(tmp_path, torch.float16)


class WorksInPlace(factory.CLIP):
    """Its buffers are in no file, and come of work on its parameters."""

    @torch.no_grad()
    def __init__(self, **options):
        super().__init__(**options)
        self.gain, self.layer, self.start = nn.Parameter(torch.ones(4)), nn.Linear(4, 4), nn.Parameter(torch.empty(4))
        self.register_buffer("first_gain", self.gain.mul_(3).add_(2).clamp_(max=4).clone(), persistent=False)
        self.register_buffer("first_bias", nn.init.constant_(self.layer.bias, 2).mul_(3).clone(), persistent=False)
        self.register_buffer("table", torch.arange(4.0), persistent=False)
        self.start.copy_(self.table).div_(2)


def test_work_in_place_at_construction_is_done(tmp_path, monkeypatch):
    monkeypatch.setattr(factory, "CLIP", WorksInPlace)
    configure(tmp_path, TINY["transformer"])
    assert_equal_to_a_plain_load(tmp_path)
    assert load_towers(tmp_path)[0].first_gain.tolist() == [4] * 4


def test_a_file_that_lacks_a_weight_leaves_none_empty(tmp_path):
    configure(tmp_path, TINY["transformer"])
    weights = trained(tmp_path)
    del weights["visual.conv1.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(RuntimeError, match=r"visual\.conv1\.weight"):
        load_towers(tmp_path)


@pytest.mark.parametrize("name", ["model.safetensors", "open_clip_model.safetensors", "tuned.safetensors"])
@pytest.mark.parametrize("pickle", ["open_clip_pytorch_model.bin", "pytorch_model.bin", "model.pth"])
def test_safetensors_are_read_whatever_pickle_lies_beside_them(tmp_path, name, pickle, caplog):
    configure(tmp_path, TINY["transformer"])
    weights = trained(tmp_path)
    save_file(weights, tmp_path / name)
    (tmp_path / pickle).write_text("never opened")
    torch.testing.assert_close(load_towers(tmp_path)[0].state_dict(), weights, rtol=0, atol=0)
    assert "random" not in caplog.text


def test_open_clips_file_is_read_where_transformers_has_one_too(tmp_path):
    configure(tmp_path, TINY["transformer"])
    weights = trained(tmp_path)
    save_file(weights, tmp_path / "open_clip_model.safetensors")
    save_file({"vision_model.weight": torch.ones(1)}, tmp_path / "model.safetensors")
    torch.testing.assert_close(load_towers(tmp_path)[0].state_dict(), weights, rtol=0, atol=0)

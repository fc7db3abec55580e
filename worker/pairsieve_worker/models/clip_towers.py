"""Loads a CLIP model's image and text towers, in open_clip's or transformers' format, and quantizes them for a CPU."""

from pathlib import Path
from typing import Any

import open_clip
from open_clip.transformer import ResidualAttentionBlock
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional

from pairsieve_worker.models import int8
from pairsieve_worker.models.open_clip_weights import load_open_clip

_BLOCKS_OF_TRANSFORMERS = {"CLIPEncoderLayer", "SiglipEncoderLayer"}  # by name, since importing them takes seconds


def load_towers(folder: Path) -> tuple[Any, dict[str, Any]]:
    """The model, and how it takes images: `size`, `resize_mode`, `mean` and `std`."""
    if not _is_open_clip(folder):
        from pairsieve_worker.models.transformers_clip import TransformersTowers

        towers = TransformersTowers(folder).eval()
        return towers, towers.preprocessing
    model = load_open_clip(folder)
    return model, open_clip.get_model_preprocess_cfg(model)


def load_tokenizer(folder: Path) -> Any:
    if _is_open_clip(folder):
        return open_clip.get_tokenizer(f"local-dir:{folder}")
    from pairsieve_worker.models.transformers_clip import TransformersTokenizer

    return TransformersTokenizer(folder)


def _is_open_clip(folder: Path) -> bool:
    return (folder / "open_clip_config.json").is_file()


def transformer_blocks(model: nn.Module) -> list[Any]:
    """The plain ones, of timm, open_clip and transformers."""
    return [
        block
        for block in model.modules()
        if type(block) in (Block, ResidualAttentionBlock) or type(block).__name__ in _BLOCKS_OF_TRANSFORMERS
    ]


def quantize_towers(model: nn.Module) -> None:
    """Other kinds of block may read their layers' weights directly, and stay in float32."""
    if not int8.supported():
        return
    blocks = transformer_blocks(model)
    for block in blocks:
        if type(block) is ResidualAttentionBlock and not hasattr(block, "ln_1_kv"):
            block.attn = _SelfAttention(block.attn)
    int8.quantize(nn.ModuleList(blocks))


class _SelfAttention(nn.Module):
    """open_clip's attention, with a Linear layer in place of the bare weights of its input projection."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self._heads = attention.num_heads
        width = attention.out_proj.in_features
        self.qkv = nn.Linear(width, 3 * width, device="meta")
        self.qkv.weight, self.qkv.bias = attention.in_proj_weight, attention.in_proj_bias
        self.out_proj: nn.Module = attention.out_proj

    def forward(self, x: Tensor, k_x: Tensor, v_x: Tensor, attn_mask: Tensor | None) -> Any:
        query, key, value = self.qkv(x).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        if attn_mask is not None and attn_mask.ndim == 3:
            attn_mask = attn_mask.unflatten(0, (-1, self._heads))
        mixed = functional.scaled_dot_product_attention(query, key, value, attn_mask)
        return self.out_proj(mixed.transpose(1, 2).flatten(2))

"""Greedy decoding for a transformers Llama, with far fewer kernel launches than `generate` makes."""

from collections.abc import Collection
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairsieve_worker.models.device import Device


class GreedyLlama:
    """Continues prompts of equal length, which need neither padding nor a mask."""

    def __init__(self, model: Any, head: nn.Module, device: Device) -> None:
        """Takes over the layers of `model`, a LlamaModel."""
        self.embed = model.embed_tokens
        self.layers = nn.ModuleList(_Layer(layer) for layer in model.layers)
        self._rotary, self._norm, self._head = model.rotary_emb, _fused(model.norm), head
        self._cached = (2 * model.config.num_key_value_heads, model.config.head_dim)
        self._device = device

    def continue_(self, prompts: Tensor, max_tokens: int, stop: Collection[int]) -> list[list[int]]:
        """The tokens that follow each of `prompts`, embeddings shaped (n, length, width), up to a `stop` token."""
        count, length, _ = prompts.shape
        cos, sin = self._rotary(prompts, torch.arange(length + max_tokens, device=prompts.device)[None])
        sin[..., : sin.shape[-1] // 2].neg_()
        heads, head_width = self._cached
        cache = prompts.new_empty(len(self.layers), count, heads, length + max_tokens, head_width)
        answers: list[list[int]] = [[] for _ in range(count)]
        rows, states = answers, prompts
        for end in range(length, length + max_tokens):
            span = slice(end - states.shape[1], end)
            # The prompt takes long, so it releases the device after each layer. Later steps do so after each token.
            with self._device.turn() if end > length else nullcontext():
                tokens = self._next_tokens(states, cos[:, span], sin[:, span], cache[..., :end, :])
            for row, token in zip(rows, tokens.tolist(), strict=True):
                if not row or row[-1] not in stop:
                    row.append(token)
            going = [index for index, row in enumerate(rows) if row[-1] not in stop]
            if not going:
                break
            # Dropping finished rows copies the cache, so it waits until it saves enough.
            if len(going) <= 0.75 * len(rows):
                rows, tokens, cache = [rows[index] for index in going], tokens[going], cache[:, going]
            states = self.embed(tokens)[:, None]
        return answers

    def _next_tokens(self, states: Tensor, cos: Tensor, sin: Tensor, cache: Tensor) -> Tensor:
        for layer, layer_cache in zip(self.layers, cache, strict=True):
            with self._device.turn():
                states = layer(states, cos, sin, layer_cache)
        with self._device.turn():
            logits: Tensor = self._head(self._norm(states[:, -1]))
            return logits.argmax(1)


class _Layer(nn.Module):
    """A LlamaDecoderLayer whose projections of the same input are one matrix product."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.heads, self.kv_heads = attention.config.num_attention_heads, attention.config.num_key_value_heads
        self.attention_norm, self.mlp_norm = _fused(layer.input_layernorm), _fused(layer.post_attention_layernorm)
        self.qkv, self.out = _joined(attention.q_proj, attention.k_proj, attention.v_proj), attention.o_proj
        self.gate_up, self.activation, self.down = _joined(mlp.gate_proj, mlp.up_proj), mlp.act_fn, mlp.down_proj

    def forward(self, states: Tensor, cos: Tensor, sin: Tensor, cache: Tensor) -> Tensor:
        """`cache` is (n, key heads + value heads, positions, head width); its last positions are those of `states`."""
        count, length, _ = states.shape
        width = cache.shape[-1]
        qkv = self.qkv(self.attention_norm(states)).view(count, length, -1, width).transpose(1, 2)
        rotated = qkv[:, : self.heads + self.kv_heads]
        torch.addcmul(rotated.roll(width // 2, -1).mul_(sin), rotated, cos, out=rotated)
        cache[:, :, -length:] = qkv[:, self.heads :]
        attended: Tensor = states + self.out(_attend(qkv[:, : self.heads], *cache.chunk(2, 1)))
        gate, up = self.gate_up(self.mlp_norm(attended)).chunk(2, -1)
        return attended.add_(self.down(self.activation(gate).mul_(up)))


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    count, _, length, width = queries.shape
    if length > 1:
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True, enable_gqa=True)
        return mixed.transpose(1, 2).flatten(2)
    grouped = queries.view(count, keys.shape[1], -1, width)
    if queries.is_cuda and queries.dtype == torch.bfloat16:
        # Left to choose, torch may take cuDNN, which builds a new kernel plan for every length of the cache.
        mixed = torch.ops.aten._scaled_dot_product_flash_attention(grouped, keys, values)[0]
    else:
        mixed = functional.scaled_dot_product_attention(grouped, keys, values)
    return mixed.reshape(count, 1, -1)


def _joined(*parts: nn.Linear) -> nn.Linear:
    weight = torch.cat([part.weight for part in parts])
    joined = nn.Linear(weight.shape[1], weight.shape[0], bias=parts[0].bias is not None, device="meta")
    joined.weight = nn.Parameter(weight)
    if joined.bias is not None:
        joined.bias = nn.Parameter(torch.cat([part.bias for part in parts]))
    return joined


def _fused(norm: Any) -> nn.RMSNorm:
    fused = nn.RMSNorm(len(norm.weight), norm.variance_epsilon)
    fused.weight = norm.weight
    return fused

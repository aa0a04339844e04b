"""Attention over a prefix tree, as a transformers attention backend."""

import math
from typing import Any

import torch
from torch.nn.functional import embedding, pad, scaled_dot_product_attention
from transformers import AttentionInterface

from slipfinder._models.local.tree_layout import TreePass

NAME = "slipfinder_tree"
_CPU_CACHE = 1 << 21  # bytes of keys that are gathered at once


class Pool:
    """Keys and values by layer, head and slot, allocated when a layer first shows its shape.

    Heads come first, so that gathering one head's keys reads memory in order. Reading them in
    place instead takes an operation for each run of slots, which on a CPU costs what it saves.
    """

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.tensors: dict[tuple[int, str], torch.Tensor] = {}

    def store(self, name: tuple[int, str], slots: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
        if name not in self.tensors:
            self.tensors[name] = new.new_empty((len(new), self.slots, new.shape[-1]))
        return self.tensors[name].index_copy_(1, slots, new)

    def bytes_per_slot(self) -> int:
        return sum(tensor[:, 0].nbytes for tensor in self.tensors.values())


def _window(module: Any) -> int | None:
    kinds = getattr(module.config, "layer_types", None)
    if kinds and kinds[module.layer_idx] != "sliding_attention":
        return None
    return getattr(module.config, "sliding_window", None)


def _parts(blocks: int, heads: int, key_bytes: int) -> list[tuple[slice, slice]]:
    """Blocks and heads, few enough at a time for their keys to stay in a CPU's cache."""
    at_once = max(1, _CPU_CACHE * torch.get_num_threads() // key_bytes)
    step = max(1, at_once // heads)
    return [
        (slice(block, block + step), slice(head, head + at_once))
        for block in range(0, blocks, step)
        for head in range(0, heads, at_once)
    ]


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    tree: TreePass,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if any(options.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("this attention is more than a masked softmax")
    _, heads, nodes, _ = query.shape
    shared, blocks = key.shape[1], math.ceil(nodes / tree.size)

    keys, values = (
        tree.pool.store((module.layer_idx, kind), tree.slots, new[0]).flatten(0, 1)
        for kind, new in (("key", key), ("value", value))
    )
    # Query heads that share a key head become extra rows, so that keys are never repeated.
    rows = pad(query[0], (0, 0, 0, -nodes % tree.size))
    rows = rows.reshape(shared, heads // shared, blocks, tree.size, -1).permute(2, 0, 1, 3, 4)
    rows, wanted = rows.flatten(2, 3), tree.key_rows(shared)
    mask = tree.mask(_window(module), query.dtype)[:, None, None]
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    if query.is_cpu:  # on such small blocks, twice as fast as the fused kernel
        mixed = rows.new_empty((*rows.shape[:-1], values.shape[-1]))
        for part in _parts(blocks, shared, wanted.shape[-1] * keys[0].nbytes):
            scores = rows[part] @ embedding(wanted[part], keys).mT
            scores = torch.unflatten(scores, 2, (-1, tree.size))
            weights = torch.add(mask[part[0]], scores, alpha=scale, out=scores).flatten(2, 3)
            mixed[part] = weights.softmax(-1) @ embedding(wanted[part], values)
    else:
        mask = mask.expand(-1, -1, heads // shared, -1, -1).flatten(2, 3)
        gathered = embedding(wanted, keys), embedding(wanted, values)
        mixed = scaled_dot_product_attention(rows, *gathered, attn_mask=mask, scale=scale)
    mixed = mixed.reshape(blocks, heads, tree.size, -1).transpose(1, 2)
    return mixed.reshape(1, blocks * tree.size, heads, -1)[:, :nodes], None


AttentionInterface.register(NAME, _attend)

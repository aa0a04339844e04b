"""Attention over a prefix tree, as a transformers attention backend."""

from typing import Any

import torch
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from slipfinder._models.tree_layout import TreePass

NAME = "slipfinder_tree"


class Pool:
    """Keys and values by layer and slot, allocated when a layer first shows its shape."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.tensors: dict[tuple[int, str], torch.Tensor] = {}

    def store(self, name: tuple[int, str], slots: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
        if name not in self.tensors:
            self.tensors[name] = new.new_empty((self.slots, *new.shape[1:]))
        return self.tensors[name].index_put_((slots,), new)

    def bytes_per_slot(self) -> int:
        return sum(tensor[0].nbytes for tensor in self.tensors.values())


def _window(module: Any) -> int | None:
    kinds = getattr(module.config, "layer_types", None)
    if kinds and kinds[module.layer_idx] != "sliding_attention":
        return None
    return getattr(module.config, "sliding_window", None)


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
    shared, blocks = key.shape[1], -(-nodes // tree.size)

    def gather(kind: str, new: torch.Tensor) -> torch.Tensor:
        stored: torch.Tensor = tree.pool.store(
            (module.layer_idx, kind), tree.slots, new[0].transpose(0, 1)
        )
        found = stored.flatten(0, 1).index_select(0, tree.key_rows(shared))
        return found.view(blocks, shared, -1, new.shape[-1])

    # Query heads that share a key head become extra rows, so that keys are never repeated.
    rows = pad(query[0], (0, 0, 0, -nodes % tree.size))
    rows = rows.reshape(shared, heads // shared, blocks, tree.size, -1).permute(2, 0, 1, 3, 4)
    rows, keys, values = rows.flatten(2, 3), gather("key", key), gather("value", value)
    mask = tree.mask(_window(module), query.dtype)[:, None, None]
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    if query.is_cpu:  # on such small blocks, twice as fast as the fused kernel
        scores = torch.unflatten(rows @ keys.mT, 2, (-1, tree.size))
        mixed = torch.add(mask, scores, alpha=scale, out=scores).flatten(2, 3).softmax(-1) @ values
    else:
        mask = mask.expand(-1, -1, heads // shared, -1, -1).flatten(2, 3)
        mixed = scaled_dot_product_attention(rows, keys, values, attn_mask=mask, scale=scale)
    mixed = mixed.reshape(blocks, heads, tree.size, -1).transpose(1, 2)
    return mixed.reshape(1, blocks * tree.size, heads, -1)[:, :nodes], None


AttentionInterface.register(NAME, _attend)

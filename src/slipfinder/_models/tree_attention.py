"""Attention over a prefix tree, as a transformers attention backend.

Neighbouring nodes share most ancestors. So the nodes of a pass are cut into blocks; each block
gathers the union of its ancestors once, and a mask leaves every node its own.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

NAME = "slipfinder_tree"
_BLOCK_SIZES = (2, 4, 8, 16, 32, 64, 128)
_GATHER_COST = 24  # copying one key costs about as much as this many nodes attending to it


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


class TreePass:
    """The layout of one pass. `ancestors[node, position]` is a slot, or -1 past the node."""

    def __init__(self, pool: Pool, ancestors: NDArray[np.int32], device: torch.device) -> None:
        self.pool, self.size = pool, _block_size(ancestors)
        nodes, positions = len(ancestors), (ancestors >= 0).sum(1) - 1
        filled = np.minimum(np.arange(nodes + -nodes % self.size), nodes - 1).reshape(-1, self.size)
        blocks = ancestors[filled]
        keys, key_positions, real = _unions(blocks)
        sees = np.take_along_axis(blocks, key_positions[:, None], 2) == keys[:, None]
        distance = positions[filled][:, :, None] - key_positions[:, None]
        self.slots, self._keys, self._distance = (
            torch.as_tensor(array, dtype=torch.long, device=device)
            for array in (
                ancestors[np.arange(nodes), positions],
                keys,
                np.where(sees & real[:, None], distance, -1),
            )
        )
        self._masks: dict[int | None, torch.Tensor] = {}

    def key_rows(self, heads: int) -> torch.Tensor:
        """Rows of a flattened pool, by block, head and key."""
        head = torch.arange(heads, device=self._keys.device)
        return (self._keys[:, None] * heads + head[:, None]).flatten()

    def mask(self, window: int | None, dtype: torch.dtype) -> torch.Tensor:
        if window not in self._masks:
            hidden = self._distance < 0
            if window is not None:
                hidden |= self._distance >= window
            self._masks[window] = torch.where(hidden, -torch.inf, 0).to(dtype)
        return self._masks[window]


def _block_size(ancestors: NDArray[np.int32]) -> int:
    """Large blocks gather less, but waste more attention on keys that the mask hides."""
    lengths = (ancestors >= 0).sum(1)
    added = np.cumsum(((ancestors != np.roll(ancestors, 1, axis=0)) & (ancestors >= 0)).sum(1))

    def cost(size: int) -> int:
        firsts = np.arange(0, len(ancestors), size)
        lasts = np.minimum(firsts + size, len(ancestors)) - 1
        widest = (lengths[firsts] + added[lasts] - added[firsts]).max()
        return int(len(firsts) * widest * (size + _GATHER_COST))

    return min(_BLOCK_SIZES, key=cost)


def _unions(blocks: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
    """Per block: its distinct slots, their positions, and which entries are not filler."""
    ordered = np.sort(blocks, axis=1)  # a slot has one position, so repeats lie in one column
    block, row, position = np.nonzero(np.diff(ordered, axis=1, prepend=-1) > 0)
    counts = np.bincount(block)
    real = np.arange(-(-counts.max() // 16) * 16) < counts[:, None]  # kernels like multiples of 16
    keys, positions = np.full(real.shape, blocks[0, 0, 0]), np.zeros(real.shape, dtype=np.int64)
    keys[real], positions[real] = ordered[block, row, position], position
    return keys, positions, real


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
        stored = tree.pool.store((module.layer_idx, kind), tree.slots, new[0].transpose(0, 1))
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

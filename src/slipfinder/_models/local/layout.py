"""Which keys each node of a pass attends to.

Neighbouring nodes share most ancestors. So the nodes are cut into blocks, and a block gathers its
first node's path, and then what each next node adds to the one before it. The host finds a few
numbers for each node; all that grows with the context is worked out on the device.
"""

import math
from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
_BLOCK_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
_GATHER_COST = 24  # copying one key costs about as much as this many nodes attending to it
_FAR = 2**30  # past any position


class Nodes(NamedTuple):
    paths: torch.Tensor  # the slots of all sequences, end to end
    starts: Numbers  # where each node's path begins there
    lengths: Numbers  # of that path, up to the node
    shared: Numbers  # how much of it the node before has too

    @classmethod
    def of(
        cls, paths: Sequence["array[int]"], owners: list[int], positions: list[int], device: Any
    ) -> "Nodes":
        slots = np.frombuffer(bytearray().join(paths), np.int32)
        starts, lengths = np.cumsum([0, *map(len, paths)])[owners], np.array(positions) + 1
        shared = np.minimum(lengths, np.concatenate([[0], lengths[:-1]]))
        firsts = np.flatnonzero(np.diff(starts)) + 1
        shared[firsts] = _alike(slots, starts[firsts - 1], starts[firsts], shared[firsts])
        return cls(torch.from_numpy(slots).to(device), starts, lengths, shared)

    def part(self, start: int, stop: int) -> "Nodes":
        own = slice(start, stop)
        return Nodes(self.paths, self.starts[own], self.lengths[own], self.shared[own])


def _alike(slots: NDArray[np.int32], one: Numbers, other: Numbers, most: Numbers) -> Numbers:
    """How far the paths that start there agree. Once apart they never meet, so bisect."""
    found = np.zeros_like(most)
    for bit in reversed(range(int(most.max(initial=0)).bit_length())):
        last = np.minimum(found + (1 << bit), most) - 1
        found = np.where(slots[one + last] == slots[other + last], last + 1, found)
    return found


class _Keys(NamedTuple):
    slots: torch.Tensor  # by block and key
    positions: torch.Tensor
    visible: torch.Tensor  # by block, node and key


class Blocks:
    def __init__(self, pool_rows: int, nodes: Nodes) -> None:
        self._pool_rows, self.size, count = pool_rows, _block_size(nodes), len(nodes.lengths)
        index = np.arange(count + -count % self.size).reshape(-1, self.size)
        filled = np.minimum(index, count - 1)  # the last block repeats the last node
        starts, lengths = nodes.starts[filled], nodes.lengths[filled]
        shared = np.where(index < count, nodes.shared[filled], lengths)
        shared[:, 0] = 0
        ends = np.cumsum(lengths - shared, 1)  # of each node's keys in its block
        self._width = math.ceil(int(ends.max()) / 16) * 16  # kernels like multiples of 16
        self._paths = nodes.paths
        table = torch.from_numpy(np.stack([starts, lengths, shared, ends])).to(nodes.paths.device)
        self._starts, self._lengths, self._shared, self._ends = table
        self.slots = self._paths[(self._starts + self._lengths - 1).flatten()[:count]].long()
        self._rows: dict[int, torch.Tensor] = {}
        self._masks: dict[int | None, torch.Tensor] = {}

    def key_rows(self, heads: int) -> torch.Tensor:
        """Rows of a flattened pool, by block, head and key."""
        if heads not in self._rows:
            head = torch.arange(heads, device=self.slots.device)
            self._rows[heads] = self._keys.slots[:, None] + head[:, None] * self._pool_rows
        return self._rows[heads]

    def mask(self, window: int | None, dtype: torch.dtype) -> torch.Tensor:
        if window not in self._masks:
            _, positions, visible = self._keys
            if window is not None:
                visible = visible & (positions[:, None] >= self._lengths[..., None] - window)
            self._masks[window] = torch.where(visible, 0, -torch.inf).to(dtype)
        return self._masks[window]

    @cached_property
    def _keys(self) -> _Keys:
        device, (blocks, size) = self.slots.device, self._ends.shape
        key = torch.arange(self._width, device=device)
        if size == 1:  # a node's keys are just its path
            positions = key.minimum(self._lengths - 1)
            slots = self._paths.take(self._starts + positions).long()
            return _Keys(slots, positions, (key < self._lengths)[:, None])
        key = key.repeat(blocks, 1)
        node = torch.searchsorted(self._ends, key, right=True)  # that adds each key
        real, node = node < size, node.clamp_(max=size - 1)
        positions = (key - (self._ends - self._lengths).gather(1, node)) * real
        slots = self._paths.take(self._starts.gather(1, node) + positions).long()
        # A node sees of an earlier one's keys what all the nodes between them have in common.
        is_later = torch.ones(size, size, dtype=torch.bool, device=device).tril(-1)
        reach = torch.where(is_later, self._shared[..., None].int(), _FAR).cummin(1).values.tril()
        limits = reach.gather(2, node[:, None].expand(-1, size, -1))
        return _Keys(slots, positions, positions.where(real, _FAR).int()[:, None] < limits)


def _block_size(nodes: Nodes) -> int:
    """Large blocks gather less, but waste more attention on keys that the mask hides."""
    lengths, added = nodes.lengths, np.cumsum(nodes.lengths - nodes.shared)

    def cost(size: int) -> int:
        firsts = np.arange(0, len(lengths), size)
        lasts = np.minimum(firsts + size, len(lengths)) - 1
        widest = (lengths[firsts] + added[lasts] - added[firsts]).max()
        return int(len(firsts) * widest * (size + _GATHER_COST))

    return min(_BLOCK_SIZES, key=cost)

"""The kernels in Triton, for CUDA."""

import numpy as np
import torch
import triton
from torch import Tensor

from slipfinder._models.local import triton_programs as programs
from slipfinder._models.local.layers import Pool
from slipfinder._models.local.layout import Nodes, Numbers
from slipfinder._models.local.strands import Strand

_BLOCK = 8  # tokens that attend together, at most
_LEAST = 16  # rows and columns of a product
_NO_WINDOW = 2**30


def blocks_of(nodes: Nodes) -> Numbers:
    """Cut the nodes into short runs along one path: first node, size, path's start, position."""
    index = np.arange(len(nodes.lengths))
    goes_on = (np.diff(nodes.starts, prepend=-1) == 0) & (np.diff(nodes.lengths, prepend=0) == 1)
    within = index - np.maximum.accumulate(np.where(goes_on, 0, index))
    firsts = np.flatnonzero(within % _BLOCK == 0)
    sizes = np.diff(firsts, append=len(index))
    return np.stack([firsts, sizes, nodes.starts[firsts], nodes.lengths[firsts] - 1], 1)


class TritonKernels:
    def __init__(self, pool: Pool, nodes: Nodes, waves: list[list[Strand]]) -> None:
        self.pool, self.paths, blocks = pool, nodes.paths, blocks_of(nodes)
        device, self._tokens = self.paths.device, int(blocks[:, 1].max())
        self.slots = self.paths[
            torch.from_numpy(nodes.starts + nodes.lengths - 1).to(device)
        ].long()
        self.blocks = torch.tensor(blocks, dtype=torch.int32, device=device)
        self.waves = [torch.tensor(wave, dtype=torch.int32, device=device) for wave in waves]

    def attend(
        self, query: Tensor, keys: Tensor, values: Tensor, window: int | None, scale: float
    ) -> Tensor:
        query, (_, heads, size), shared = query.contiguous(), query.shape, len(keys)
        if values.shape != keys.shape:
            raise NotImplementedError("its keys and values differ in size")
        out, wide = torch.zeros_like(query), triton.next_power_of_2(heads // shared)
        is_exact = query.dtype == torch.float32
        programs.attend[len(self.blocks), shared](
            *(query, keys, values, out, self.paths, self.blocks, scale, self.pool.rows),
            window or _NO_WINDOW,
            HEADS=heads,
            GROUP=heads // shared,
            WIDE=wide,
            SIZE=size,
            PADDED=max(triton.next_power_of_2(size), _LEAST),
            ROWS=max(wide * (_BLOCK if self._tokens > 1 else 1), _LEAST),
            STEP=16 if is_exact else 64,
            PRECISION="ieee" if is_exact else "tf32",
            num_stages=2,
        )
        return out

    def convolve(self, inputs: Tensor, weights: Tensor, recent: Tensor) -> Tensor:
        out, (channels, width) = torch.zeros_like(inputs), weights.shape
        if width != 4:
            raise NotImplementedError("its convolution is not of width 4")
        step = min(channels & -channels, 256)  # the largest power of two that divides them
        for wave in self.waves:
            programs.convolve[len(wave), channels // step](
                inputs, weights, recent, out, wave, channels, step
            )
        return out

    def recur(self, mixed: Tensor, decays: Tensor, strengths: Tensor, states: Tensor) -> Tensor:
        _, heads, key, value = states.shape
        out, step = mixed.new_zeros((len(mixed), heads, value)), min(value & -value, 16)
        shape = (mixed.shape[1] - heads * value) // (2 * key), heads, key, value, step
        for wave in self.waves:
            programs.recur[value // step, heads, len(wave)](
                mixed, decays, strengths, states, out, wave, *shape, num_warps=1
            )
        return out

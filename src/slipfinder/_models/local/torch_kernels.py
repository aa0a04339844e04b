"""The kernels in plain torch."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import embedding, pad, scaled_dot_product_attention, silu

from slipfinder._models.local.layers import Pool
from slipfinder._models.local.layout import Blocks, Nodes
from slipfinder._models.local.sparse import SparseAttention, is_sparse
from slipfinder._models.local.strands import Strand

_CPU_CACHE = 1 << 21  # bytes of keys that are gathered at once
_STEPWISE = 8  # tokens of a strand, past which the delta rule is quicker in chunks


class _Alike(NamedTuple):
    """Strands of one wave that are about equally long, padded to the longest."""

    nodes: Tensor  # by strand and token
    is_real: Tensor
    counts: Tensor
    reads: Tensor
    writes: Tensor


def _alike(wave: list[Strand], device: torch.device) -> Iterator[_Alike]:
    by_size = defaultdict(list)
    for strand in wave:
        by_size[strand.size.bit_length()].append(strand)
    for strands in by_size.values():
        firsts, counts, reads, writes = torch.tensor(strands, device=device).T
        along = torch.arange(max(strand.size for strand in strands), device=device)
        is_real = along < counts[:, None]
        yield _Alike(firsts[:, None] + along * is_real, is_real, counts, reads, writes)


def _parts(blocks: int, heads: int, key_bytes: int) -> list[tuple[slice, slice]]:
    """Blocks and heads, few enough at a time for their keys to stay in a CPU's cache."""
    at_once = max(1, _CPU_CACHE * torch.get_num_threads() // key_bytes)
    step = max(1, at_once // heads)
    return [
        (slice(block, block + step), slice(head, head + at_once))
        for block in range(0, blocks, step)
        for head in range(0, heads, at_once)
    ]


class TorchKernels:
    def __init__(self, pool: Pool, nodes: Nodes, waves: list[list[Strand]]) -> None:
        self.pool, self._blocks = pool, Blocks(pool.rows, nodes)
        self.slots = self._blocks.slots
        is_apart = self.slots.is_cpu and is_sparse(nodes)
        self._sparse = cache(partial(SparseAttention, nodes)) if is_apart else None
        self._groups = [group for wave in waves for group in _alike(wave, self.slots.device)]

    def attend(
        self, query: Tensor, keys: Tensor, values: Tensor, window: int | None, scale: float
    ) -> Tensor:
        if self._sparse and query.dtype == torch.float32:
            attention = self._sparse(query.shape[1], (len(keys), self.pool.rows), window)
            return attention(query, keys, values, scale)
        return self._gathered(query, keys, values, window, scale)

    def _gathered(
        self, query: Tensor, keys: Tensor, values: Tensor, window: int | None, scale: float
    ) -> Tensor:
        (nodes, heads, _), shared, size = query.shape, len(keys), self._blocks.size
        blocks, keys, values = math.ceil(nodes / size), keys.flatten(0, 1), values.flatten(0, 1)
        # Query heads that share a key head become extra rows, so that keys are never repeated.
        rows = pad(query.transpose(0, 1), (0, 0, 0, -nodes % size))
        rows = rows.reshape(shared, heads // shared, blocks, size, -1).permute(2, 0, 1, 3, 4)
        rows, wanted = rows.flatten(2, 3), self._blocks.key_rows(shared)
        mask = self._blocks.mask(window, query.dtype)[:, None, None]
        if query.is_cpu:  # on such small blocks, twice as fast as the fused kernel
            mixed = rows.new_empty((*rows.shape[:-1], values.shape[-1]))
            for part in _parts(blocks, shared, wanted.shape[-1] * keys[0].nbytes):
                scores = torch.unflatten(
                    rows[part] @ embedding(wanted[part], keys).mT, 2, (-1, size)
                )
                weights = torch.add(mask[part[0]], scores, alpha=scale, out=scores).flatten(2, 3)
                mixed[part] = weights.softmax(-1) @ embedding(wanted[part], values)
        else:
            mask = mask.expand(-1, -1, heads // shared, -1, -1).flatten(2, 3)
            gathered = embedding(wanted, keys), embedding(wanted, values)
            # Not cuDNN, which builds a plan for each shape, and most passes have a new one.
            with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
                mixed = scaled_dot_product_attention(rows, *gathered, attn_mask=mask, scale=scale)
        mixed = mixed.reshape(blocks, heads, size, -1).transpose(1, 2)
        return mixed.reshape(blocks * size, heads, -1)[:nodes]

    def convolve(self, inputs: Tensor, weights: Tensor, recent: Tensor) -> Tensor:
        out, taps = torch.empty_like(inputs), weights.T.float().contiguous()
        for nodes, is_real, counts, reads, writes in self._groups:
            whole, length = torch.cat([recent[reads], inputs[nodes]], 1), nodes.shape[1]
            total = whole[:, :length] * taps[0]
            for back, tap in enumerate(taps[1:], 1):
                total.addcmul_(whole[:, back : back + length], tap)
            out[nodes[is_real]] = silu(total[is_real]).to(out.dtype)
            last = counts[:, None] + torch.arange(len(taps) - 1, device=counts.device)
            recent[writes] = whole.take_along_dim(last[..., None], 1)
        return out

    def recur(self, mixed: Tensor, decays: Tensor, strengths: Tensor, states: Tensor) -> Tensor:
        # Where flash-linear-attention is installed, transformers puts its kernels in their place.
        from transformers.models.qwen3_5 import modeling_qwen3_5 as qwen

        _, heads, key, value = states.shape
        width, out = (
            (mixed.shape[1] - heads * value) // 2,
            mixed.new_empty((len(mixed), heads, value)),
        )
        for nodes, is_real, _, reads, writes in self._groups:
            *asked, given = torch.split(mixed[nodes], [width, width, heads * value], -1)
            queries, keys = (
                torch.unflatten(each, -1, (-1, key)).repeat_interleave(heads * key // width, 2)
                for each in asked
            )
            is_short = nodes.shape[1] <= _STEPWISE
            rule = (
                qwen.torch_recurrent_gated_delta_rule
                if is_short
                else qwen.torch_chunk_gated_delta_rule
            )
            found, last = rule(
                queries,
                keys,
                torch.unflatten(given, -1, (heads, value)),
                g=decays[nodes].where(is_real[..., None], 0),  # so padding leaves the state alone
                beta=strengths[nodes].where(is_real[..., None], 0),
                initial_state=states[reads],
                output_final_state=True,
                use_qk_l2norm_in_kernel=True,
            )
            out[nodes[is_real]], states[writes] = (
                found[is_real].to(out.dtype),
                last.to(states.dtype),
            )
        return out

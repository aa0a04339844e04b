"""Attention on a CPU that reads keys and values where they lie, as a sparse product.

Where sequences share few tokens, gathering their keys is most of what attention costs.
"""

import warnings

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from slipfinder._models.local.layout import Nodes

_MOST_SHARING = 2  # nodes that read each key, on average; past it, one gather serves many


def is_sparse(nodes: Nodes) -> bool:
    return bool(nodes.lengths.sum() <= _MOST_SHARING * (nodes.lengths - nodes.shared).sum())


class SparseAttention:
    """A matrix with a row for each node and head, and a column for each key head and slot.

    All layers of one shape share it. torch has this product only in float32 and float64.
    """

    def __init__(self, nodes: Nodes, heads: int, pool: tuple[int, int], window: int | None) -> None:
        (key_heads, rows), lengths = pool, torch.from_numpy(nodes.lengths)
        counts = lengths.clamp(max=window) if window else lengths
        along = torch.arange(int(counts.max()))
        is_real = along < counts[:, None]
        places = (torch.from_numpy(nodes.starts) + lengths - counts)[:, None] + along * is_real
        slots = nodes.paths[places].long().where(is_real, rows).sort().values  # as CSR demands
        columns = slots[:, None] + (torch.arange(heads) // (heads // key_heads) * rows)[:, None]
        self._shape = len(counts) * heads, len(along)
        self._real = is_real[:, None].expand_as(columns).flatten().nonzero()[:, 0]
        self._columns = columns.take(self._real)
        self._starts = torch.cat([counts.new_zeros(1), counts.repeat_interleave(heads).cumsum(0)])
        parts = self._starts, self._columns, torch.zeros(len(self._columns))
        with warnings.catch_warnings(action="ignore"):  # that this layout is in beta
            size = self._shape[0], key_heads * rows
            self._pattern = torch.sparse_csr_tensor(*parts, size, check_invariants=False)

    def __call__(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        factors = query.flatten(0, 1), keys.flatten(0, 1).T
        scores = torch.sparse.sampled_addmm(self._pattern, *factors, alpha=scale).values()
        padded = scores.new_full(self._shape, -torch.inf)
        padded.view(-1).index_copy_(0, self._real, scores)
        weights = padded.softmax(-1).take(self._real)
        mixed = embedding_bag(
            self._columns,
            values.flatten(0, 1),
            self._starts[:-1],
            mode="sum",
            per_sample_weights=weights,
        )
        return mixed.view(*query.shape[:2], -1)

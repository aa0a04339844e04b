"""Passes of one token for each sequence, padded to a few sizes and replayed as CUDA graphs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from slipfinder._files import Json
from slipfinder._models.local.layers import Pool
from slipfinder._models.local.layout import Nodes
from slipfinder._models.local.strands import Strand
from slipfinder._models.local.triton_kernels import TritonKernels, blocks_of

_SIZES = (1, 4, 16, 32, 64, 128, 256, 512)  # sequences
_PATH_SLOTS = 1 << 22  # of all the sequences of a pass


class Replays:
    """A graph holds its pool's addresses, so this lasts only as long as the pool."""

    kernels = TritonKernels

    def __init__(self, model: Any, pool: Pool, options: Json) -> None:
        self._model, self._pool, self._options = model, pool, options
        self._paths = torch.empty(_PATH_SLOTS, dtype=torch.int32, device=model.device)
        self._graphs: dict[int, tuple[Tensor, Callable[[], Tensor]]] = {}
        self._memory = torch.cuda.graph_pool_handle() if self._paths.is_cuda else None

    def fits(self, nodes: Nodes, waves: list[list[Strand]]) -> bool:
        count = len(nodes.lengths)
        is_small = count <= _SIZES[-1] and len(nodes.paths) <= _PATH_SLOTS
        return is_small and len(waves) <= 1 and len(blocks_of(nodes)) == count

    def run(self, tokens: list[int], nodes: Nodes, waves: list[list[Strand]]) -> Tensor:
        """The logits, which the next pass overwrites."""
        count, size = len(tokens), next(size for size in _SIZES if size >= len(tokens))
        if size not in self._graphs:
            self._graphs[size] = self._recorded(size)
        inputs, replay = self._graphs[size]
        table = np.zeros((3, size, 4), np.int32)  # blocks, strands, and tokens
        table[0, :count], table[2, :count, 0] = blocks_of(nodes), tokens
        for wave in waves:
            table[1, : len(wave)] = wave
        inputs.copy_(torch.from_numpy(table))
        self._paths[: len(nodes.paths)] = nodes.paths
        return replay()[:count]

    def _recorded(self, size: int) -> tuple[Tensor, Callable[[], Tensor]]:
        inputs = self._paths.new_zeros((3, size, 4))
        one = np.ones(1, np.int64)
        work = TritonKernels(self._pool, Nodes(self._paths, one, one, one), [])
        work.blocks, work.waves = inputs[0], [inputs[1]]
        _, sizes, starts, positions = inputs[0].T

        def step() -> Any:
            own = self._paths[(starts + positions).long()].long()
            work.slots = own.where(sizes > 0, self._pool.slots)  # padding has a row of its own
            ids = {
                "input_ids": inputs[2, None, :, 0].long(),
                "position_ids": positions[None].long(),
            }
            return self._model(**ids, work=work, **self._options).logits[0]

        if not inputs.is_cuda:  # under Triton's interpreter
            return inputs, step
        step()  # all of it padding, so that kernels and pools exist and no state changes
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._memory):
            logits = step()

        def replay() -> Any:
            graph.replay()
            return logits

        return inputs, replay

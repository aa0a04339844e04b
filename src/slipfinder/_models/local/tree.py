"""The engine for attention-only models: each distinct token is computed once, with no padding.

Tokens are nodes of a prefix tree, and each node owns one slot of a key-value pool. A sequence's
path lists its slots. A pass packs new nodes into a single row, in which every node attends to its
ancestors alone.
"""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import torch

from slipfinder._errors import SlipfinderError
from slipfinder._models.base import shared_length
from slipfinder._models.local.engine import Engine, Logits, Request
from slipfinder._models.local.tree_attention import NAME, Pool
from slipfinder._models.local.tree_layout import Nodes, TreePass

Path: TypeAlias = "array[int]"
_SLOT_BITS = 20
_ROOT = _MOST_SLOTS = 1 << _SLOT_BITS - 1
_EPOCHS = count()  # a new one, whenever a slot may have changed hands


@dataclass
class _Work:
    """The nodes that one call computes, parents before their children."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)  # whose path each is on
    nodes: dict[int, int] = field(default_factory=dict)  # by slot
    reads: list[tuple[int, int, int]] = field(default_factory=list)  # node, request, position

    def add(self, owner: int, tokens: Sequence[int], path: Path, start: int, stop: int) -> None:
        self.nodes.update(zip(path[start:stop], count(len(self.tokens))))
        self.tokens += tokens[start:stop]
        self.positions += range(start, stop)
        self.owners += [owner] * (stop - start)


class TreeEngine(Engine):
    name = "tree"
    pool: Pool
    children: dict[int, int]  # slots by their edge: the token, above the parent's slot
    free: list[int]

    def __init__(self, model: Any, budget: int, pass_tokens: int) -> None:
        super().__init__(model, budget, pass_tokens)
        model.set_attn_implementation(NAME)
        self._empty(slots=1)
        list(self.logits([Request((0,))]))  # one token shows what a slot weighs
        self.slot_bytes = self.pool.bytes_per_slot()
        self.resize(budget)

    def resize(self, budget: int) -> None:
        self.budget = budget
        self._empty(slots=min(budget // self.slot_bytes, _MOST_SLOTS))

    def width(self, own_tokens: int, shared_tokens: int = 0) -> int:
        return max(1, (self.pool.slots - shared_tokens) // own_tokens)

    def logits(self, requests: Sequence[Request]) -> Iterator[Logits]:
        try:
            sequences: list[Any] = [request.tokens for request in requests]
            order = sorted(range(len(requests)), key=sequences.__getitem__)
            yield from self._fitted(requests, order)
        except BaseException:
            self._empty(self.pool.slots)  # the tree may hold nodes that were never computed
            raise

    def _fitted(self, requests: Sequence[Request], order: list[int]) -> Iterator[Logits]:
        sequences = [requests[index].tokens for index in order]
        paths = [self._cached(requests[index]) for index in order]
        if self._make_room(sequences, paths):
            yield from self._compute(self._plan(requests, order, paths), paths)
        elif len(order) > 1:
            self.overflows += 1
            yield from self._fitted(requests, order[: len(order) // 2])
            yield from self._fitted(requests, order[len(order) // 2 :])
        else:
            raise SlipfinderError(
                f"{len(sequences[0])} tokens do not fit the cache; raise compute.memory_gb"
            )

    def _plan(self, requests: Sequence[Request], order: list[int], paths: list[Path]) -> _Work:
        """Give every token a slot, and list the nodes to compute."""
        work = _Work()
        for owner, (index, path) in enumerate(zip(order, paths, strict=True)):
            tokens, reads, place = requests[index]
            known = len(self._walk(tokens, path))  # on through what its neighbours just added
            for position in range(len(tokens) - reads, known):
                if path[position] not in work.nodes:  # the pool holds no logits
                    work.add(owner, tokens, path, position, position + 1)
            self._grow(tokens[known:], path)
            work.add(owner, tokens, path, known, len(tokens))
            for position in range(len(tokens) - reads, len(tokens)):
                work.reads.append((work.nodes[path[position]], index, position))
            if place:
                place.path, place.epoch = path[: place.limit], self.epoch
        work.reads.sort()
        return work

    def _compute(self, work: _Work, paths: list[Path]) -> Iterator[Logits]:
        device, start = self.model.device, 0
        nodes = Nodes.of(paths, work.owners, work.positions, device)
        while left := len(work.tokens) - start:
            passes = math.ceil(left / self.pass_tokens)
            stop = start + math.ceil(left / passes)  # all of one size
            reads = work.reads[bisect_left(work.reads, (start,)) : bisect_left(work.reads, (stop,))]
            rows = dict(zip(dict.fromkeys(node for node, _, _ in reads), count()))
            output = self.forward(
                [work.tokens[start:stop]],
                position_ids=torch.as_tensor(nodes.lengths[None, start:stop] - 1, device=device),
                logits_to_keep=torch.as_tensor(np.fromiter(rows, int) - start, device=device),
                use_cache=False,
                tree=TreePass(self.pool, nodes.part(start, stop)),
            )
            if output is not None:
                start = stop
                if reads:
                    yield Logits([(i, at, rows[node]) for node, i, at in reads], output.logits[0])

    def _cached(self, request: Request) -> Path:
        """The slots of the longest prefix that is in the tree."""
        tokens, _, place = request
        return self._walk(
            tokens, place.path[:] if place and place.epoch == self.epoch else array("i")
        )

    def _walk(self, tokens: Sequence[int], path: Path) -> Path:
        slot = path[-1] if path else _ROOT
        for token in tokens[len(path) :]:
            if (slot := self.children.get(token << _SLOT_BITS | slot, _ROOT)) == _ROOT:
                break
            path.append(slot)
        return path

    def _grow(self, tokens: Sequence[int], path: Path) -> None:
        parent = path[-1] if path else _ROOT
        for token in tokens:
            slot = self.children[token << _SLOT_BITS | parent] = self.free.pop()
            path.append(parent := slot)

    def _make_room(self, sequences: list[Sequence[int]], paths: list[Path]) -> bool:
        """Free enough slots for these sorted sequences, at the cost of all other nodes."""
        if sum(map(len, sequences)) - sum(map(len, paths)) <= len(self.free):
            return True
        needed = sum(
            len(tokens) - max(len(path), shared_length(before, tokens) if before else 0)
            for before, tokens, path in zip([None, *sequences], sequences, paths, strict=False)
        )
        if needed > len(self.free):
            used = set[int]().union(*paths)
            self.children = {edge: slot for edge, slot in self.children.items() if slot in used}
            self.free = [slot for slot in reversed(range(self.pool.slots)) if slot not in used]
            self.epoch = next(_EPOCHS)
        return needed <= len(self.free)

    def _empty(self, slots: int) -> None:
        self.pool = Pool(slots)
        self.children, self.epoch = {}, next(_EPOCHS)
        self.free = list(reversed(range(slots)))

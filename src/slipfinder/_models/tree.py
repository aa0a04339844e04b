"""The engine for attention-only models: each distinct token is computed once, with no padding.

Tokens are nodes of a prefix tree, and each node owns one slot of a key-value pool. A pass packs
new nodes into a single row, in which every node attends to its ancestors alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from slipfinder._errors import SlipfinderError
from slipfinder._models.engine import Engine, Logits, Request, Tokens
from slipfinder._models.tree_attention import NAME, Pool, TreePass
from slipfinder._prefix import shared_length

_ROOT = -1
_MOST_SLOTS = 1 << 19


class TreeEngine(Engine):
    name = "tree"
    pool: Pool
    children: dict[tuple[int, int], int]  # (parent's slot, token): slot
    free: list[int]

    def __init__(self, model: Any, budget: int, pass_tokens: int) -> None:
        super().__init__(model, budget, pass_tokens)
        model.set_attn_implementation(NAME)
        self._empty(slots=1)
        list(self.logits([Request((0,))]))  # one token shows what a slot weighs
        self._empty(slots=min(budget // self.pool.bytes_per_slot(), _MOST_SLOTS))

    def forget(self) -> None:
        self.computed = 0
        self._empty(self.pool.slots)

    def width(self, own_tokens: int) -> int:
        return max(1, self.pool.slots // own_tokens)

    def logits(self, requests: Sequence[Request]) -> Iterator[Logits]:
        try:
            yield from self._fitted(
                requests, sorted(range(len(requests)), key=requests.__getitem__)
            )
        except BaseException:
            self._empty(self.pool.slots)  # the tree may hold nodes that were never computed
            raise

    def _fitted(self, requests: Sequence[Request], order: list[int]) -> Iterator[Logits]:
        sequences = [requests[index].tokens for index in order]
        paths = [self._cached(tokens) for tokens in sequences]
        if self._make_room(sequences, paths):
            yield from self._compute(requests, order, paths)
        elif len(order) > 1:
            yield from self._fitted(requests, order[: len(order) // 2])
            yield from self._fitted(requests, order[len(order) // 2 :])
        else:
            raise SlipfinderError(
                f"{len(sequences[0])} tokens do not fit the cache; raise compute.memory_gb"
            )

    def _compute(
        self, requests: Sequence[Request], order: list[int], paths: list[list[int]]
    ) -> Iterator[Logits]:
        todo: dict[int, tuple[int, list[int], int]] = {}  # slot: token, path, position
        readers = defaultdict(list)
        for index, path in zip(order, paths, strict=True):
            tokens, reads = requests[index]
            for position in range(len(path), len(tokens)):
                edge = (path[-1] if path else _ROOT, tokens[position])
                if edge not in self.children:
                    self.children[edge] = self.free.pop()
                    todo[self.children[edge]] = (tokens[position], path, position)
                path.append(self.children[edge])
            for position in range(len(tokens) - reads, len(tokens)):
                # The pool holds no logits, so a cached node that is read is computed again.
                todo.setdefault(path[position], (tokens[position], path, position))
                readers[path[position]].append((index, position))

        waiting = list(todo)  # parents come before their children
        while waiting:
            passes = -(-len(waiting) // self.pass_tokens)
            slots = waiting[: -(-len(waiting) // passes)]
            read = [column for column, slot in enumerate(slots) if slot in readers]
            if (values := self._pass([todo[slot] for slot in slots], read)) is None:
                continue
            del waiting[: len(slots)]
            if read:
                places = [(*at, row) for row, c in enumerate(read) for at in readers[slots[c]]]
                yield Logits(places, values)

    def _pass(
        self, nodes: list[tuple[int, list[int], int]], read: list[int]
    ) -> torch.Tensor | None:
        tokens, paths, positions = zip(*nodes, strict=True)
        ancestors = np.full((len(nodes), max(positions) + 1), -1, dtype=np.int32)
        for row, (path, position) in enumerate(zip(paths, positions, strict=True)):
            ancestors[row, : position + 1] = path[: position + 1]
        device = self.model.device
        output = self.forward(
            [tokens],
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor(read, dtype=torch.long, device=device),
            use_cache=False,
            tree=TreePass(self.pool, ancestors, device),
        )
        return None if output is None else output.logits[0]

    def _cached(self, tokens: Tokens) -> list[int]:
        """The slots of the longest prefix that is in the tree."""
        path, slot = [], _ROOT
        for token in tokens:
            if (slot := self.children.get((slot, token), _ROOT)) == _ROOT:
                break
            path.append(slot)
        return path

    def _make_room(self, sequences: list[Tokens], paths: list[list[int]]) -> bool:
        """Free enough slots for these sorted sequences, at the cost of all other nodes."""
        if sum(map(len, sequences)) - sum(map(len, paths)) <= len(self.free):
            return True
        needed = sum(
            len(tokens) - max(len(path), shared_length(before, tokens))
            for before, tokens, path in zip([(), *sequences], sequences, paths, strict=False)
        )
        if needed > len(self.free):
            used = set().union(*paths)
            self.children = {edge: slot for edge, slot in self.children.items() if slot in used}
            self.free = [slot for slot in reversed(range(self.pool.slots)) if slot not in used]
        return needed <= len(self.free)

    def _empty(self, slots: int) -> None:
        self.pool = Pool(slots)
        self.children = {}
        self.free = list(reversed(range(slots)))

"""The fast engine: each distinct token is computed once, with no padding.

Tokens are nodes of a prefix tree, and each node owns one slot of a key-value pool. A sequence's
path lists its slots. A pass packs new nodes into a single row, in which every node attends to its
ancestors alone. Recurrent layers, as Qwen3.5 has, keep their states in a second pool.
"""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch

from slipfinder._errors import SlipfinderError
from slipfinder._models.base import shared_length
from slipfinder._models.local.engine import Engine, Logits, Request
from slipfinder._models.local.layers import Kernels, Pool, is_recurrent, use_slots
from slipfinder._models.local.layout import Nodes, Numbers
from slipfinder._models.local.strands import ROOT, Kinship, States, Strand, waves_of
from slipfinder._models.local.torch_kernels import TorchKernels

if TYPE_CHECKING:
    from slipfinder._models.local.replays import Replays

Path: TypeAlias = "array[int]"
_SLOT_BITS = 20
_ROOT = _MOST_SLOTS = 1 << _SLOT_BITS - 1
_TOKENS_A_STATE = 512  # by which the budget is shared between the two pools
_LEAST_STATES = 3  # that one sequence can need: where it goes on from, where it forks, and its end
_EPOCHS = count()  # a new one, whenever a slot may have changed hands


@dataclass
class _Work:
    """The nodes that one call computes, parents before their children."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)  # whose path each is on
    nodes: dict[int, int] = field(default_factory=dict)  # by slot
    reads: list[tuple[int, int, int]] = field(default_factory=list)  # node, request, position

    kin: Kinship = field(default_factory=Kinship)  # only for recurrent layers
    strands: list[tuple[Strand, int]] = field(default_factory=list)
    edges: list[int] = field(default_factory=list)  # that it added to the tree

    def add(self, owner: int, tokens: Sequence[int], path: Path, start: int, stop: int) -> None:
        self.nodes.update(zip(path[start:stop], count(len(self.tokens))))
        self.tokens += tokens[start:stop]
        self.positions += range(start, stop)
        self.owners += [owner] * (stop - start)


class _SpoiltError(Exception):
    """A pass ran out of memory after it had changed some states in place."""


class SlotEngine(Engine):
    name = "slots"
    pool: Pool
    children: dict[int, int]  # slots by their edge: the token, above the parent's slot
    free: list[int]
    epoch: int

    def __init__(self, model: Any, budget: int, pass_tokens: int, kernels: str = "torch") -> None:
        super().__init__(model, budget, pass_tokens)
        use_slots(model)
        self.kernels, self.is_recurrent = kernels, any(map(is_recurrent, model.modules()))
        # Without these, transformers would build masks of its own.
        masks = dict.fromkeys(("full_attention", "linear_attention")) if self.is_recurrent else None
        self._options = {"use_cache": False, "attention_mask": masks}
        self._empty(1, 1)
        list(self.logits([Request((0,))]))  # one token shows what a slot weighs
        self.slot_bytes, self.state_bytes = self.pool.bytes_per_slot(), self.pool.bytes_per_state()
        self.resize(budget)

    def resize(self, budget: int) -> None:
        self.budget, states = budget, 0
        if self.is_recurrent:
            each = self.state_bytes + _TOKENS_A_STATE * self.slot_bytes
            states = max(budget // each, _LEAST_STATES)
        slots = (budget - (states + 1) * self.state_bytes) // self.slot_bytes - 1  # less the spares
        self._empty(min(max(slots, 0), _MOST_SLOTS), states)

    def width(self, own_tokens: int, shared_tokens: int = 0) -> int:
        width = (self.pool.slots - shared_tokens) // own_tokens
        return max(1, min(width, self.pool.state_slots // 2) if self.is_recurrent else width)

    def logits(self, requests: Sequence[Request]) -> Iterator[Logits]:
        sequences: list[Any] = [request.tokens for request in requests]
        order, given = (
            sorted(range(len(requests)), key=sequences.__getitem__),
            set[tuple[int, int]](),
        )
        while order:
            try:
                for places, values in self._fitted(requests, order):
                    if (
                        new := [place for place in places if place[:2] not in given]
                        if given
                        else places
                    ):
                        yield Logits(new, values)
                    if self.is_recurrent:
                        given.update(place[:2] for place in new)
                return
            except BaseException as error:
                # The tree may hold nodes that were never computed.
                self._empty(self.pool.slots, self.pool.state_slots)
                if not isinstance(error, _SpoiltError):
                    raise

    def _fitted(self, requests: Sequence[Request], order: list[int]) -> Iterator[Logits]:
        sequences = [requests[index].tokens for index in order]
        paths = [self._cached(requests[index]) for index in order]
        if self._make_room(sequences, paths) and (work := self._plan(requests, order, paths)):
            yield from self._compute(work, paths)
        elif len(order) > 1:
            self.overflows += 1
            yield from self._fitted(requests, order[: len(order) // 2])
            yield from self._fitted(requests, order[len(order) // 2 :])
        else:
            raise SlipfinderError(
                f"{len(sequences[0])} tokens do not fit the cache; raise compute.memory_gb"
            )

    def _plan(
        self, requests: Sequence[Request], order: list[int], paths: list[Path]
    ) -> _Work | None:
        """Give every token a slot, and list the nodes to compute. None if the states do not fit."""
        work = _Work()
        for owner, (index, path) in enumerate(zip(order, paths, strict=True)):
            tokens, reads, place = requests[index]
            known = len(self._walk(tokens, path))  # on through what its neighbours just added
            self._grow(tokens[known:], path, work.edges)
            if self.is_recurrent:
                self._add_from_a_state(work, owner, requests[index], path, known)
            else:
                for position in range(len(tokens) - reads, known):
                    if path[position] not in work.nodes:  # the pool holds no logits
                        work.add(owner, tokens, path, position, position + 1)
                work.add(owner, tokens, path, known, len(tokens))
            for position in range(len(tokens) - reads, len(tokens)):
                work.reads.append((work.nodes[path[position]], index, position))
            if place:
                place.path, place.epoch = path[: place.limit], self.epoch
        work.reads.sort()
        work.strands = self.states.strands(work.kin) if self.is_recurrent else []
        if work.strands or not self.is_recurrent:
            return work
        self.free += map(self.children.pop, reversed(work.edges))
        self.epoch = next(_EPOCHS)
        return None

    def _add_from_a_state(
        self, work: _Work, owner: int, request: Request, path: Path, known: int
    ) -> None:
        """Add a request's nodes, from the last state that is held or that this call computes."""
        start, kin = min(known, len(path) - request.reads), work.kin
        while (
            start and path[start - 1] not in work.nodes and path[start - 1] not in self.states.held
        ):
            start -= 1
        for position in range(start, len(path)):
            if path[position] not in work.nodes:
                parent = path[position - 1] if position else ROOT
                kin.slots.append(path[position])
                kin.parents.append(parent)
                kin.earlier.append(work.nodes.get(parent, ROOT))
                work.add(owner, request.tokens, path, position, position + 1)
        kin.ends.add(path[-1])
        if start < known < len(path):
            kin.forks.add(path[known - 1])

    def _compute(self, work: _Work, paths: list[Path]) -> Iterator[Logits]:
        device, start = self.model.device, 0
        nodes = Nodes.of(paths, work.owners, work.positions, device)
        while left := len(work.tokens) - start:
            passes = math.ceil(left / self.pass_tokens)
            stop = start + math.ceil(left / passes)  # all of one size
            reads = work.reads[bisect_left(work.reads, (start,)) : bisect_left(work.reads, (stop,))]
            rows = dict(zip(dict.fromkeys(node for node, _, _ in reads), count()))
            waves, kept = waves_of(work.strands, start, stop), np.fromiter(rows, int) - start
            values = self._pass(work.tokens[start:stop], nodes.part(start, stop), waves, kept)
            if values is None and self.is_recurrent:
                raise _SpoiltError
            if values is not None:
                start = stop
                if reads:
                    yield Logits([(i, at, rows[node]) for node, i, at in reads], values)

    def _pass(
        self, tokens: list[int], nodes: Nodes, waves: list[list[Strand]], kept: Numbers
    ) -> Any:
        """The logits of the nodes that are `kept`, or None if memory ran out."""
        kernels: Callable[..., Kernels] = TorchKernels
        if self._replays:
            if len(kept) == len(tokens) and not self.layers and self._replays.fits(nodes, waves):
                with self.halving(len(tokens)):
                    values = self._replays.run(tokens, nodes, waves)
                    self.computed += len(tokens)
                    return values
                return None
            kernels = self._replays.kernels
        output = self.forward(
            [tokens],
            position_ids=torch.as_tensor(nodes.lengths[None] - 1, device=self.model.device),
            logits_to_keep=torch.as_tensor(kept, device=self.model.device),
            work=kernels(self.pool, nodes, waves),
            **self._options,
        )
        return None if output is None else output.logits[0]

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

    def _grow(self, tokens: Sequence[int], path: Path, edges: list[int]) -> None:
        parent = path[-1] if path else _ROOT
        for token in tokens:
            edges.append(token << _SLOT_BITS | parent)
            parent = self.children[edges[-1]] = self.free.pop()
            path.append(parent)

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
            for slot in self.states.held.keys() - used:
                self.states.drop(slot)
            self.epoch = next(_EPOCHS)
        return needed <= len(self.free)

    def _empty(self, slots: int, state_slots: int) -> None:
        self.pool, self.states = Pool(slots, state_slots), States(state_slots)
        self._replays: Replays | None = None
        if self.kernels == "triton":
            from slipfinder._models.local import replays

            self._replays = replays.Replays(self.model, self.pool, self._options)
        self.children, self.epoch = {}, next(_EPOCHS)
        self.free = list(reversed(range(slots)))

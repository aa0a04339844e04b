"""The engine for models with recurrent layers, such as Qwen3.5.

A recurrent state cannot be cropped, masked or padded, but its rows can be copied. So sequences
of one length advance together, a row per distinct prefix, and a row is copied where it forks.
"""

import copy
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch

from slipfinder._models.engine import Engine, Logits, Request, Tokens
from slipfinder._prefix import shared_length

_COPIES = 3  # alive at once: the last call's states, a pass's input and its output


class _Read(NamedTuple):
    tokens: Tokens
    reads: int


class _Front(NamedTuple):
    """Requests whose first `length` tokens are in `cache`, each with its row there."""

    cache: Any
    length: int
    rows: dict[int, int]


class BranchEngine(Engine):
    name = "branch"

    def __init__(self, model: Any, budget: int, pass_tokens: int) -> None:
        super().__init__(model, budget, pass_tokens)
        self.ends: dict[Tokens, tuple[Any, int]] = {}  # where the last call's sequences stopped
        one, two = (self._weigh(length) for length in (1, 2))
        self.row_bytes, self.token_bytes = one, two - one

    def forget(self) -> None:
        self.computed, self.ends = 0, {}

    def width(self, own_tokens: int) -> int:
        row = self.row_bytes + 2 * own_tokens * self.token_bytes  # a row holds the prompt too
        return max(1, self.budget // (_COPIES * row))

    def logits(self, requests: Sequence[Request]) -> Iterator[Logits]:
        return self._logits([_Read(tuple(each.tokens), each.reads) for each in requests])

    def _logits(self, requests: Sequence[_Read]) -> Iterator[Logits]:
        fronts = self._resume(requests)
        self.ends = {}
        while fronts:
            cache, length, rows = front = fronts.pop()
            stop = self._next_stop(front, requests)
            parents = {requests[index].tokens[:stop]: row for index, row in rows.items()}
            if len(parents) > self.pass_tokens:
                items = list(rows.items())
                halves = items[: len(items) // 2], items[len(items) // 2 :]
                fronts += [_Front(cache, length, dict(half)) for half in halves]
                continue
            first = {index: len(requests[index].tokens) - requests[index].reads for index in rows}
            keep = max(1, stop - max(length, min(first.values())))
            output = self.forward(
                [prefix[length:] for prefix in parents],
                cache=None if cache is None else _select(cache, list(parents.values())),
                use_cache=True,
                logits_to_keep=keep,
            )
            if output is None:
                fronts.append(front)
                continue
            row_of = {prefix: row for row, prefix in enumerate(parents)}
            rows = {index: row_of[requests[index].tokens[:stop]] for index in rows}
            if places := [
                (index, position, (row + 1) * keep + position - stop)
                for index, row in rows.items()
                for position in range(max(length, first[index]), stop)
            ]:
                yield Logits(places, output.logits[:, -keep:].flatten(0, 1))
            going = {i: row for i, row in rows.items() if len(requests[i].tokens) > stop}
            ended = {requests[i].tokens: row for i, row in rows.items() if i not in going}
            self._remember(output.cache, ended)
            if going:
                fronts.append(_Front(output.cache, stop, going))

    def _resume(self, requests: Sequence[_Read]) -> list[_Front]:
        """Group the requests by the longest stored state that each can go on from."""
        lengths = sorted({len(tokens) for tokens in self.ends}, reverse=True)
        fronts: dict[int, _Front] = {}
        for index in sorted(range(len(requests)), key=requests.__getitem__):
            tokens, reads = requests[index]
            usable = (n for n in lengths if n <= len(tokens) - reads and tokens[:n] in self.ends)
            length = next(usable, 0)
            cache, row = self.ends.get(tokens[:length], (None, 0))
            fronts.setdefault(id(cache), _Front(cache, length, {})).rows[index] = row
        return list(fronts.values())

    def _next_stop(self, front: _Front, requests: Sequence[_Read]) -> int:
        """The first place where a sequence ends or forks, or the pass is full."""
        sequences = [requests[index].tokens for index in front.rows]
        shared = [shared_length(*pair) for pair in pairwise(sequences)]
        rows = 1 + sum(length <= front.length for length in shared)
        full = front.length + max(1, self.pass_tokens // rows)
        return min(full, *map(len, sequences), *(n for n in shared if n > front.length))

    def _remember(self, cache: Any, ended: dict[Tokens, int]) -> None:
        if ended:
            kept = _select(cache, list(ended.values()))
            self.ends |= {tokens: (kept, row) for row, tokens in enumerate(ended)}

    def _weigh(self, length: int) -> int:
        cache = self.forward([[0] * length], use_cache=True).cache
        return sum(tensor.nbytes for tensor in _tensors(cache))


def _tensors(cache: Any) -> Iterator[torch.Tensor]:
    for layer in cache.layers:
        for member in vars(layer).values():
            for item in member.values() if isinstance(member, dict) else [member]:
                if isinstance(item, torch.Tensor) and item.ndim > 1:
                    yield item


def _select(cache: Any, rows: list[int]) -> Any:
    """A new cache of these rows. A pass changes its cache in place, so it never gets the old."""
    # Reordering replaces every batched tensor, so the copy need not duplicate them first.
    selected = copy.deepcopy(cache, {id(tensor): tensor for tensor in _tensors(cache)})
    selected.reorder_cache(torch.tensor(rows))
    return selected

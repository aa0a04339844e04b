"""The engine for models with recurrent layers, such as Qwen3.5.

A recurrent state cannot be cropped, nor take a padding token, but its rows can be copied. So the
cache has a row for each distinct prefix, copied where it forks. The rows of a pass may be at any
positions, as long as all take the same number of new tokens.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch

from slipfinder._models.base import shared_length
from slipfinder._models.local.branch_cache import (
    Rows,
    blank,
    bytes_of,
    gathered,
    new_cache,
    selected,
)
from slipfinder._models.local.engine import Engine, Logits, Request, Tokens

_COPIES = 4  # alive at once: the rows before a pass, its input, its output, and the rows after


class _Read(NamedTuple):
    tokens: Tokens
    first: int  # the first position whose logits are needed
    request: int


class _Strand(NamedTuple):
    """Sorted requests that go on alike from a prefix in the cache."""

    prefix: Tokens
    reads: list[_Read]
    left: int  # tokens, until one of them ends or they fork

    def after(self, size: int) -> Tokens:
        return self.reads[0].tokens[: len(self.prefix) + size]


class BranchEngine(Engine):
    name = "branch"

    def __init__(self, model: Any, budget: int, pass_tokens: int) -> None:
        super().__init__(model, budget, pass_tokens)
        # Llama 4 scales far positions by the cache's length, which padding would change.
        self.pads = not getattr(model.config.get_text_config(), "attn_temperature_tuning", False)
        one, two = (self._cache_of(length) for length in (1, 2))
        self.root = self.rows = blank(one)  # `rows` ends up where the last call's sequences did
        self.row_bytes, self.token_bytes = bytes_of(self.root.cache), bytes_of(two) - bytes_of(one)

    def resize(self, budget: int) -> None:
        self.budget, self.rows = budget, self.root

    def width(self, own_tokens: int, shared_tokens: int = 0) -> int:
        row = self.row_bytes + (shared_tokens + own_tokens) * self.token_bytes
        return max(1, self.budget // (_COPIES * row))

    def logits(self, requests: Sequence[Request]) -> Iterator[Logits]:
        reads = sorted(
            _Read(tuple(tokens), len(tokens) - count, index)
            for index, (tokens, count, _) in enumerate(requests)
        )
        width = self.width(max((len(read.tokens) for read in reads), default=1))
        alike = [list(same) for _, same in groupby(reads, lambda read: read.tokens)]
        self.overflows += len(alike) > width
        for start in range(0, len(alike), width):
            yield from self._compute([r for same in alike[start : start + width] for r in same])

    def _compute(self, reads: list[_Read]) -> Iterator[Logits]:
        starts = {strand.prefix for strand in self._resume(reads)}
        if not starts.issubset(self.rows.prefixes):
            self.rows = self._with_root(starts)
        strands, ends = self._resume(reads), {read.tokens for read in reads}
        while strands:
            size, going, waiting = self._next_pass(strands)
            after = [strand.after(size) for strand in going]
            for prefix, strand in zip(after, going, strict=True):
                waiting += _forks(prefix, strand.reads)
            wanted = ends | {strand.prefix for strand in waiting}
            logits = None
            with self.halving(size * len(going)):
                logits = self._advance(going, size, after, wanted)
            if logits:
                strands = waiting
                yield from [logits] if logits.places else []

    def _with_root(self, prefixes: set[Tokens]) -> Rows:
        """If memory runs out, all begin again from the root."""
        with self.halving(max(2, self.pass_tokens)):
            return gathered([self.rows, self.root], prefixes)
        return self.root

    def _resume(self, reads: list[_Read]) -> list[_Strand]:
        """Each request goes on from the longest prefix that the cache has."""
        held = set(self.rows.prefixes)
        lengths = sorted(set(map(len, held)), reverse=True)
        by_prefix = defaultdict(list)
        for read in reads:
            prefixes = (read.tokens[:length] for length in lengths if length <= read.first)
            by_prefix[next((prefix for prefix in prefixes if prefix in held), ())].append(read)
        return [strand for prefix, own in by_prefix.items() for strand in _forks(prefix, own)]

    def _next_pass(self, strands: list[_Strand]) -> tuple[int, list[_Strand], list[_Strand]]:
        """The fullest one: its tokens for each row, its strands, and those that wait."""
        start = len(strands[0].prefix)
        apart = [] if self.pads else [strand for strand in strands if len(strand.prefix) != start]
        ordered = [strand for strand in strands if self.pads or len(strand.prefix) == start]
        ordered.sort(key=lambda strand: -strand.left)
        shapes = [
            (rows, min(strand.left, self.pass_tokens // rows))
            for rows, strand in enumerate(ordered, 1)
        ]
        rows, size = max(shapes, key=lambda shape: shape[0] * shape[1])
        return size, ordered[:rows], ordered[rows:] + apart

    def _advance(
        self, going: list[_Strand], size: int, after: list[Tokens], wanted: set[Tokens]
    ) -> Logits | None:
        """One pass, after which the cache has the `wanted` rows. None if memory ran out."""
        row_of = {prefix: row for row, prefix in enumerate(self.rows.prefixes)}
        starts = [len(strand.prefix) for strand in going]
        asked = [
            (read.request, position, row)
            for row, (start, strand) in enumerate(zip(starts, going, strict=True))
            for read in strand.reads
            for position in range(max(start, read.first), start + size)
        ]
        keep = max((starts[row] + size - position for _, position, row in asked), default=1)
        output = self.forward(
            [prefix[-size:] for prefix in after],
            cache=selected([(self.rows.cache, [row_of[s.prefix] for s in going])], max(starts)),
            use_cache=True,
            logits_to_keep=keep,
            **self._padding(starts, size),
        )
        if output is None:
            return None
        new, idle = Rows(output.cache, after), wanted & row_of.keys()
        self.rows = gathered([new, self.rows], idle | set(after)) if idle else new
        places = [(i, at, (row + 1) * keep + at - len(after[row])) for i, at, row in asked]
        return Logits(places, output.logits[:, -keep:].flatten(0, 1))

    def _padding(self, starts: list[int], size: int) -> dict[str, torch.Tensor]:
        if len(set(starts)) == 1:
            return {}
        device, longest = self.model.device, max(starts)
        gaps = longest - torch.tensor(starts, device=device)[:, None]
        positions = torch.arange(longest + size, device=device) - gaps
        return {"attention_mask": (positions >= 0).long(), "position_ids": positions[:, -size:]}

    def _cache_of(self, length: int) -> Any:
        cache = new_cache(self.model.config)
        return self.forward([[0] * length], cache=cache, use_cache=True).cache


def _forks(prefix: Tokens, reads: list[_Read]) -> Iterator[_Strand]:
    """A strand for each token with which some of these sorted requests go on."""
    start = len(prefix)
    longer = (read for read in reads if len(read.tokens) > start)
    for _, group in groupby(longer, lambda read: read.tokens[start]):
        own = list(group)
        yield _Strand(prefix, own, shared_length(own[0].tokens, own[-1].tokens) - start)

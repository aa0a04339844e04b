"""What the engines share, and the plain one that works for any architecture."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import torch

from slipfinder._errors import SlipfinderError

T = TypeVar("T")
Tokens = tuple[int, ...]


@dataclass(slots=True)
class Place:
    """Where an engine keeps a sequence's first tokens, so that it need not look for them again."""

    limit: int | None = None  # how many tokens the requests that carry it have in common
    path: "array[int]" = field(default_factory=lambda: array("i"))
    epoch: int = -1  # of the engine's cache, for which the path holds


class Request(NamedTuple):
    tokens: Sequence[int]
    reads: int = 1  # how many of the last positions need their logits
    place: Place | None = None


class Logits(NamedTuple):
    """A batch of results: row `row` of `values` follows token `position` of request `request`."""

    places: list[tuple[int, int, int]]  # request, position, row
    values: torch.Tensor

    def rows(self, start: int, stop: int) -> "Logits":
        places = [(i, at, row - start) for i, at, row in self.places if start <= row < stop]
        return Logits(places, self.values[start:stop])


class Engine:
    """Turns token sequences into logits. This one reads each sequence whole, every time."""

    name, kernels = "reread", "torch"

    def __init__(self, model: Any, budget: int, pass_tokens: int) -> None:
        self.model = model
        self.budget = budget  # bytes of cache
        self.pass_tokens = pass_tokens  # the most tokens in one forward pass
        self.computed = 0  # tokens through the model so far
        self.overflows = 0  # calls that did not fit the cache at once
        self.layers: tuple[int, ...] = ()  # whose hidden states are given in place of the logits

    def forget(self) -> None:
        self.computed = 0
        self.resize(self.budget)

    def resize(self, budget: int) -> None:
        """This drops the cache."""
        self.budget = budget

    def width(self, own_tokens: int, shared_tokens: int = 0) -> int:
        """How many sequences fit the budget together, if each adds its own to the shared tokens."""
        return 256

    def read(self, requests: Sequence[Request], digest: Callable[[Logits], T]) -> Iterator[T]:
        """What `digest` makes of each batch. It may need several times the logits' own memory."""
        for logits in self.logits(requests):
            waiting = [logits]
            while waiting:
                part = waiting.pop()
                digested, rows = [], len(part.values)
                with self.halving(rows):
                    digested.append(digest(part))
                yield from digested
                if not digested:
                    halves = part.rows(rows // 2, rows), part.rows(0, rows // 2)
                    waiting += [half for half in halves if half.places]

    def logits(self, requests: Sequence[Request]) -> Iterator[Logits]:
        """Logits for every position asked for, in any order. Consume it to the end."""
        by_shape = defaultdict(list)  # equal lengths need no padding
        for index, (tokens, reads, _) in enumerate(requests):
            by_shape[len(tokens), reads].append(index)
        for (length, reads), waiting in by_shape.items():
            while waiting:
                batch = waiting[: max(1, self.pass_tokens // length)]
                ids = [requests[index].tokens for index in batch]
                if (output := self.forward(ids, use_cache=False, logits_to_keep=reads)) is None:
                    continue
                del waiting[: len(batch)]
                places = [
                    (index, length - reads + offset, row * reads + offset)
                    for row, index in enumerate(batch)
                    for offset in range(reads)
                ]
                yield Logits(places, output.logits[:, -reads:].flatten(0, 1))

    def forward(self, ids: Sequence[Sequence[int]], **options: Any) -> Any:
        """The model's output; or None, with `pass_tokens` halved, if memory ran out."""
        size = len(ids) * len(ids[0])
        options |= {"output_hidden_states": True} if self.layers else {}
        with self.halving(size):
            output = self.model(input_ids=torch.tensor(ids, device=self.model.device), **options)
            if self.layers:
                keep = options["logits_to_keep"]
                kept = slice(-keep, None) if isinstance(keep, int) else keep
                states = [output.hidden_states[layer][:, kept] for layer in self.layers]
                output.logits = torch.cat(states, -1)
            self.computed += size
            return output
        return None

    @contextmanager
    def halving(self, size: int) -> Iterator[None]:
        """If work on this many tokens runs out of memory, leave it, and make passes smaller."""
        try:
            yield
        except RuntimeError as error:
            if not any(sign in str(error) for sign in ("out of memory", "can't allocate memory")):
                raise
            if size <= 1:
                raise SlipfinderError(
                    "out of memory even at the smallest batch; lower compute.memory_gb, "
                    "or use a smaller model or dtype"
                ) from error
            self.pass_tokens = min(size // 2, self.pass_tokens)

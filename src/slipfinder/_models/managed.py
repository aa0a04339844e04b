"""A model as `Models` hands it out: cached, metered, and used by one thread at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import accumulate, islice, takewhile
from typing import Any

from slipfinder._errors import RefusedError
from slipfinder._files import Json
from slipfinder._models.base import (
    Generate,
    Inspect,
    Model,
    NextToken,
    Numbers,
    Passage,
    Prompt,
    Rate,
    Score,
)
from slipfinder._models.cache import Store
from slipfinder._models.meter import Meter, most_tokens
from slipfinder._trace.values import Distribution, Values


class ManagedModel(Model):
    """No check or policy knows that it has this wrapper and not the backend."""

    def __init__(
        self,
        backend: Model,
        store: Store | None,
        meter: Meter,
        turn: AbstractContextManager[object] | None,
        facts: Json,
    ) -> None:
        """A local backend has a `turn` to hold. A served one meters each try by itself."""
        self.backend, self.room_to_think = backend, backend.room_to_think
        self._store, self._meter, self._facts = store, meter, facts
        self._turn, self._is_local = turn or nullcontext(), turn is not None

    def generate(self, requests: Sequence[Generate]) -> list[Passage]:
        return self._passages(requests)

    def score(self, requests: Sequence[Score]) -> list[Passage]:
        return self._passages(requests)

    def next_token(self, requests: Sequence[NextToken]) -> Iterator[Distribution]:
        return self._in_order(self.backend.next_token, requests)

    def inspect(self, requests: Sequence[Inspect]) -> Iterator[Numbers]:
        return self._in_order(self.backend.inspect, requests)

    def rate(self, requests: Sequence[Rate]) -> Iterator[Numbers]:
        return self._in_order(self.backend.rate, requests)

    @property
    def overflows(self) -> int:
        return self.backend.overflows

    def render(self, prompt: Prompt) -> str:
        return self.backend.render(prompt)

    def count(self, prompt: Prompt, characters: int | None = None) -> int:
        with self._turn:
            return self.backend.count(prompt, characters)

    def fits(self, prompt: Prompt) -> bool:
        with self._turn:
            return self.backend.fits(prompt)

    def can_continue(self, prompt: Prompt) -> bool:
        return self.backend.can_continue(prompt)

    def joins_space(self, values: Values, prompt: Prompt) -> bool:
        return self.backend.joins_space(values, prompt)

    def width(self, characters: int) -> int:
        return self.backend.width(characters)

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        self.backend.restart(top_k=top_k, all_logits=all_logits)

    def describe(self) -> Json:
        return self.backend.describe() | self._facts

    def _passages(self, requests: Sequence[Any]) -> list[Passage]:
        store = self._store
        answers: list[Any] = [store.get(request) if store else None for request in requests]
        waiting = [index for index, answer in enumerate(answers) if answer is None]
        self._meter.reused += len(requests) - len(waiting)
        for place, answer in self._paid(self.backend.as_they_end, [requests[i] for i in waiting]):
            answers[waiting[place]] = answer
            if store and isinstance(answer, Passage):
                store.put(requests[waiting[place]], answer)
        return answers

    def _in_order(
        self, method: Callable[[Any], Iterable[Any]], requests: Sequence[Any]
    ) -> Iterator[Any]:
        """Pass answers on as they come, so that progress shows within a large batch."""
        answers = (each for _, each in self._paid(lambda some: enumerate(method(some)), requests))
        yield from islice(answers, max(len(requests) - 1, 0))
        yield from list(answers)  # a caller stops at the last, so the turn has to end before it

    def _paid(
        self, work: Callable[[Any], Iterable[tuple[int, Any]]], requests: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Do as many requests at a time as the limit surely covers. Give answers with indexes."""
        done = 0
        while done < len(requests):
            if not (count := self._affordable(requests[done:])):
                refusal = self._meter.refusal(self._bound(requests[done]))
                yield from ((index, refusal) for index in range(done, len(requests)))
                return
            with self._turn:
                for place, answer in work(requests[done : done + count]):
                    if self._is_local and not isinstance(answer, RefusedError):
                        written = answer.written if isinstance(answer, Passage) else 0
                        self._meter.add(answer.context_tokens - written, written)
                    yield done + place, answer
            done += count

    def _affordable(self, requests: Sequence[Any]) -> int:
        if not self._is_local or self._meter.limit is None:
            return len(requests)
        totals = accumulate(map(self._bound, requests))
        return len(list(takewhile(lambda total: total <= self._meter.left, totals)))

    def _bound(self, request: Any) -> int:
        prompt = request.prompt.then(request.text) if isinstance(request, Score) else request.prompt
        to_write = request.limit if isinstance(request, Generate) else 1
        return most_tokens(self.render(prompt)) + to_write

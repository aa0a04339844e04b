"""A stand-in for a model, for --dry-run. Its replies make a program ask for all that it can."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slipfinder._files import Json
from slipfinder._models.base import SCORING_TRIAL, Generate, Model, Numbers, Passage, Prompt, Score
from slipfinder._models.cache import Store
from slipfinder._models.prices import Bill
from slipfinder._models.settings import ModelSettings, ServedSettings
from slipfinder._models.spending import most_tokens
from slipfinder._trace.trace import Token
from slipfinder._trace.values import Distribution, Values

_USELESS = "The answer is something else."


@dataclass
class Bound:
    requests: int = 0
    read: int = 0
    written: int = 0
    cached: int = 0
    bill: Bill = field(default_factory=Bill)
    first_prompt: str = ""  # to write from
    first_read: str = ""  # of any kind


class DryModel(Model):
    def __init__(
        self, store: Store | None, bound: Bound, room_to_think: int, named: ModelSettings
    ) -> None:
        self._named = named
        self._store, self._bound, self.room_to_think = store, bound, room_to_think

    def generate(self, requests: Sequence[Generate]) -> list[Passage]:
        # A judge that is cut off gets a second try with more room, so that is its worst case.
        return [
            self._known(each, "", each.limit) or Passage(_USELESS, (), 0, finished=not each.schema)
            for each in requests
        ]

    def score(self, requests: Sequence[Score]) -> list[Passage]:
        return [
            self._known(each, each.text, 1) or Passage(each.text, (Token(each.text, 1e-9),), 0)
            for each in requests
        ]

    def next_token(self, requests: Sequence[Any]) -> list[Distribution]:
        even = np.zeros(2, np.float32)
        return [
            Distribution(("+", "-"), even, (), even, 1, 0, self._count(r.prompt)) for r in requests
        ]

    def rate(self, requests: Sequence[Any]) -> list[Numbers]:
        return [Numbers(np.full(2, 0.5, np.float32), self._count(r.prompt)) for r in requests]

    inspect = rate

    def render(self, prompt: Prompt) -> str:
        return prompt.transcript()

    def fits(self, prompt: Prompt) -> bool:
        return True

    def width(self, characters: int) -> int:
        return 64

    def count(self, prompt: Prompt, characters: int | None = None) -> int:
        return most_tokens(self.render(prompt)[:characters])

    def joins_space(self, values: Values, prompt: Prompt) -> bool:
        return False

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        pass

    def describe(self) -> Json:
        return {"model": ""}

    def _known(self, request: Generate | Score, text: str, limit: int) -> Passage | None:
        if isinstance(request, Generate):
            self._bound.first_prompt = self._bound.first_prompt or self.render(request.prompt)
        if self._store and (known := self._store.get(request)):
            self._bound.cached += 1
            return known
        read = self._count(request.prompt.then(text))
        if isinstance(self._named, ServedSettings):
            self._bound.bill.add(self._named.name, self._named.url, read, limit)
        self._bound.written += limit
        return None

    def _count(self, prompt: Prompt) -> int:
        size = most_tokens(self.render(prompt))
        self._bound.requests += 1
        self._bound.read += size
        if prompt.messages != SCORING_TRIAL.prompt.messages:
            self._bound.first_read = self._bound.first_read or self.render(prompt)
        return size

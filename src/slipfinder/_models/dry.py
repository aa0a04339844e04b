"""A stand-in for a model, for --dry-run. Its replies make a program ask for all that it can."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slipfinder._models.base import SCORING_TRIAL, Generate, Model, Numbers, Passage, Prompt, Score
from slipfinder._models.cache import Store
from slipfinder._models.meter import Meter
from slipfinder._models.settings import ModelSettings, ServedSettings
from slipfinder._trace.trace import Token
from slipfinder._trace.values import Distribution

_USELESS = "The answer is something else."


class DryModel(Model):
    def __init__(
        self, store: Store | None, meter: Meter, room_to_think: int, named: ModelSettings
    ) -> None:
        self._served = named if isinstance(named, ServedSettings) else None
        self._store, self._meter, self.room_to_think = store, meter, room_to_think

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

    def _known(self, request: Generate | Score, text: str, limit: int) -> Passage | None:
        if isinstance(request, Generate):
            self._meter.first_prompt = self._meter.first_prompt or self.render(request.prompt)
        if self._store and (known := self._store.get(request)):
            self._meter.reused += 1
            return known
        self._count(request.prompt.then(text), limit)
        return None

    def _count(self, prompt: Prompt, most_written: int = 0) -> int:
        size = self.count(prompt)
        self._meter.add(size, most_written, self._served)
        if prompt.messages != SCORING_TRIAL.prompt.messages:
            self._meter.first_read = self._meter.first_read or self.render(prompt)
        return size

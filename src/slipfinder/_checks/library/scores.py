"""Another tool's number for each step, as the file gives it."""

import json
from dataclasses import dataclass

from slipfinder._checks.base import CheckedTrace, Found, Needs
from slipfinder._errors import SlipfinderError, suggest
from slipfinder._files import Json


@dataclass(frozen=True)
class Scores:
    names: tuple[str, ...] = ()  # by default, all

    needs = Needs(text=False)

    def check_trace(self, trace: CheckedTrace) -> dict[int, Found]:
        if not isinstance(given := json.loads(trace.scores or "{}"), dict):
            raise SlipfinderError("its 'scores' should map names to lists of numbers")
        if not given:
            return {1: {"doubt": "It has no 'scores'; --field scores=PATH says where they lie."}}
        found: dict[int, Json] = {number: {} for number in range(1, len(trace.steps) + 1)}
        for name in self.names or given:
            if name not in given:
                raise SlipfinderError(f"it has no scores named '{name}'; {suggest(name, given)}")
            if not isinstance(given[name], list) or len(given[name]) != len(found):
                raise SlipfinderError(
                    f"its scores '{name}' should be {len(found)} numbers, one for each step"
                )
            for number, score in enumerate(given[name], 1):
                if score is not None:
                    found[number][name] = score
        return dict(found)

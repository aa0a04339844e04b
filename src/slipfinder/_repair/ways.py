"""Ways to get a new value for one step. Each returns the better chain, or None without evidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import Program
from slipfinder._decoding.picks import rivals, support
from slipfinder._decoding.writers import ChainWriter
from slipfinder._models.base import Prompt
from slipfinder._tasks.reverse import ReverseLine
from slipfinder._trace import Step, Steps

_PASS = 0.5  # a reverse check this sure ends the search


@dataclass(frozen=True)
class Case(ChainWriter):
    """All that a policy knows about one chain."""

    reverse: ReverseLine | None = None
    stronger: Decoder | None = None

    def go_on(self, steps: Steps, number: int, value: Step) -> Program[Steps | None]:
        """With that value at step `number` and the rest decoded again; None if it is no change."""
        if value.value == steps[number - 1].value:
            return None
        cue = self.decoder.scaffold.cue(self.problem, number, self.previous(steps, number))
        new = replace(value, text=f"{cue}{value.value}")
        return (yield from self.write((*steps[: number - 1], new)))


Way = Callable[[Case, Steps, int], Program[Steps | None]]


def joint_confidence(steps: Steps) -> float:
    return math.prod(step.confidence for step in steps)


def resample(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """Draw the step again; accept if the whole chain becomes more confident."""
    pick = case.sampler(f"resample {number}")
    drawn = yield from case.decoder.step(case.problem, steps[: number - 1], pick)
    other = yield from case.go_on(steps, number, drawn)
    return other if other and joint_confidence(other) > joint_confidence(steps) else None


def alone(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """Ask the step as a problem of its own, in the same format; accept if more confident."""
    return _ask_alone(case.decoder, case, steps, number)


def escalate(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """The same, of the stronger model."""
    assert case.stronger
    return _ask_alone(case.stronger, case, steps, number)


def _ask_alone(decoder: Decoder, case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    answer = yield from decoder.step(case.alone(steps, number), ())
    if answer.confidence <= steps[number - 1].confidence:
        return None
    return (yield from case.go_on(steps, number, answer))


def reverse(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """Check the value and its closest rivals in reverse; accept the likeliest both ways."""
    assert case.reverse
    previous, tried, weights = case.previous(steps, number), [steps[number - 1]], []
    others = rivals(tried)
    while True:
        text = case.reverse.text(case.problem, number, str(tried[-1].value))
        back = yield from support(case.decoder, Prompt.plain(text), previous)
        weights.append(tried[-1].confidence * back)
        if back >= _PASS or not (pick := next(others, None)):
            return (yield from case.go_on(steps, number, tried[weights.index(max(weights))]))
        tried.append((yield from case.decoder.step(case.problem, steps[: number - 1], pick)))


WAYS: dict[str, Way] = {way.__name__: way for way in (resample, alone, reverse, escalate)}

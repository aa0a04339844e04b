"""The policy in which the localizer, and not a threshold, says which steps are redone.

It walks the chain from the start, so all before a step is settled. That is just what the hazard
model answers: the chance that a step is right, given that those before it are.
"""

from collections.abc import Callable
from dataclasses import replace

from slipfinder._decoding.driver import Program
from slipfinder._decoding.picks import rivals
from slipfinder._localize.verdict import LIKELY
from slipfinder._repair.policies import Change, Outcome
from slipfinder._repair.ways import Case
from slipfinder._trace import Step, Steps

_SETTLED = 0.8  # a value that is less likely than this is weighed against its rivals
# The chance that the last step is right, once it has had its checks.
Trust = Callable[[Steps], Program[float]]


def located(
    case: Case, steps: Steps, trust: Trust, below: float, budget: int, has_checks: bool = True
) -> Program[Outcome]:
    """After a change, each step is written only once the one before it is settled."""
    kept: Steps = ()
    changes, checked = list[Change](), 0
    for number, step in enumerate(steps, 1):
        if changes:
            step = yield from case.decoder.step(case.problem, kept)
        if step.confidence < below and checked < budget:
            checked += 1
            best = yield from (_best_rival if has_checks else _asked_alone)(case, kept, step, trust)
            if best.value != step.value:
                changes.append(Change(number, str(step.value), str(best.value)))
                step = best
        kept = (*kept, step)
    return Outcome(
        kept, tuple(changes), checked, len(steps) - changes[0].step + 1 if changes else 0
    )


def _best_rival(case: Case, kept: Steps, step: Step, trust: Trust) -> Program[Step]:
    """The value that the localizer doubts least, among those tried until one is settled."""
    tried, chances = [step], [(yield from trust((*kept, step)))]
    others = rivals(tried)
    while chances[-1] < _SETTLED and (pick := next(others, None)):
        tried.append((yield from case.decoder.step(case.problem, kept, pick)))
        chances.append((yield from trust((*kept, tried[-1]))))
    return tried[chances.index(max(chances))]


def _asked_alone(case: Case, kept: Steps, step: Step, trust: Trust) -> Program[Step]:
    """Without checks every rival looks worse than the greedy value, so the step is asked anew."""
    if (yield from trust((*kept, step))) >= LIKELY:
        return step
    answer = yield from case.decoder.step(case.alone(kept, len(kept) + 1), ())
    text = step.text.removesuffix(str(step.value)) + str(answer.value)
    return replace(answer, text=text) if answer.confidence > step.confidence else step

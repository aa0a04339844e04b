"""The repair loop, and what else the same compute could buy."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from slipfinder._config.policies import Policy
from slipfinder._decoding.driver import Program, together
from slipfinder._decoding.writers import Writer
from slipfinder._repair.ways import WAYS, Case, Way, joint_confidence
from slipfinder._trace import Steps

# The next step to question, after those already settled; None leaves the chain alone.
Suspects = Callable[[Steps, int], int | None]


class Change(NamedTuple):
    step: int
    old: str
    new: str


@dataclass(frozen=True)
class Outcome:
    steps: Steps
    changes: tuple[Change, ...] = ()
    checked: int = 0  # steps that were questioned
    redone: int = 0  # steps that were written again
    samples: tuple[Steps, ...] = ()  # that voted


def question(
    case: Case, steps: Steps, suspects: Suspects, way: Way, budget: int
) -> Program[Outcome]:
    changes, number, checked, redone = [], 0, 0, 0
    while checked < budget and (suspect := suspects(steps, number)):
        number, checked = suspect, checked + 1
        if better := (yield from way(case, steps, number)):
            changes.append(Change(number, *(str(s[number - 1].value) for s in (steps, better))))
            steps, redone = better, redone + len(steps) - number + 1
    return Outcome(steps, tuple(changes), checked, redone)


def doubtful(threshold: float) -> Suspects:
    """Earliest first, since a change discards everything after it."""
    return lambda steps, after: next(
        (i for i, step in enumerate(steps, 1) if i > after and step.confidence < threshold), None
    )


def at_random(steps: Steps, threshold: float, seed: str) -> Suspects:
    """As many steps as are doubtful, but anywhere."""
    count = sum(step.confidence < threshold for step in steps)
    drawn = Random(f"{seed}/where").sample(range(1, len(steps) + 1), count)
    return lambda _, after: min((number for number in drawn if number > after), default=None)


def every_step(steps: Steps, after: int) -> int | None:
    return after + 1 if after < len(steps) else None


def greedy_redo(case: Case, steps: Steps, threshold: float) -> Program[Outcome]:
    """The control. Only rounding can make it change anything."""
    if not (number := doubtful(threshold)(steps, 0)):
        return Outcome(steps)
    again = yield from case.write(steps[: number - 1])
    return Outcome(again, checked=1, redone=len(steps) - number + 1)


def vote(
    writer: Writer, steps: Steps, samples: int, keep: int = 0, weighted: bool = False
) -> Program[Outcome]:
    """Among these steps, which win ties, and samples that go on from the first `keep` of them."""
    drawn = yield from together([writer.write(steps[:keep], n) for n in range(1, samples + 1)])
    voters = [steps, *(sample for sample in drawn if sample[-1].value)]

    def votes(candidate: Steps) -> float:
        if not (answer := candidate[-1].value):
            return 0
        alike = (voter for voter in voters if writer.same(answer, voter[-1].value or ""))
        return sum(joint_confidence(voter) if weighted else 1 for voter in alike)

    winner = max(voters, key=votes)
    return Outcome(winner, redone=samples * (len(steps) - keep), samples=tuple(drawn))


def apply(
    policy: Policy, case: Case, steps: Steps, threshold: float, budget: int
) -> Program[Outcome]:
    match policy.kind:
        case "none":
            return Outcome(steps)
        case "greedy-redo":
            return (yield from greedy_redo(case, steps, threshold))
        case "restart":
            return Outcome((yield from case.write(sample=1)), redone=len(steps))
        case "vote" | "weighted-vote":
            return (yield from vote(case, steps, policy.votes - 1, weighted=policy.kind != "vote"))
        case "stronger":
            assert case.stronger
            return Outcome((yield from case.stronger.chain(case.problem)), redone=len(steps))
    places = {"": doubtful(threshold), "every": every_step}
    places["random"] = at_random(steps, threshold, case.seed)
    return (yield from question(case, steps, places[policy.where], WAYS[policy.kind], budget))

"""The repair loop, and what else the same compute could buy."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from slipfinder._config.policies import Policy
from slipfinder._decoding.chain import Chain
from slipfinder._decoding.driver import Program
from slipfinder._repair.ways import WAYS, Case, Way, joint_confidence

# The next step to look at, after those already settled; None leaves the chain alone.
Locate = Callable[[Chain, int], int | None]


class Change(NamedTuple):
    step: int
    old: str
    new: str


@dataclass(frozen=True)
class Outcome:
    chain: Chain
    changes: tuple[Change, ...] = ()
    checked: int = 0  # steps that were questioned
    redone: int = 0  # steps that were written again


def repair(case: Case, chain: Chain, locate: Locate, way: Way, budget: int) -> Program[Outcome]:
    changes, step, checked, redone = [], 0, 0, 0
    while checked < budget and (suspect := locate(chain, step)):
        step, checked = suspect, checked + 1
        if better := (yield from way(case, chain, step)):
            changes.append(Change(step, chain[step - 1].value, better[step - 1].value))
            chain, redone = better, redone + len(chain) - step + 1
    return Outcome(chain, tuple(changes), checked, redone)


def doubtful(threshold: float) -> Locate:
    """Earliest first, since a change discards everything after it."""
    return lambda chain, after: next(
        (i for i, step in enumerate(chain, 1) if i > after and step.confidence < threshold), None
    )


def at_random(chain: Chain, threshold: float, seed: str) -> Locate:
    """As many steps as are doubtful, but anywhere."""
    count = sum(step.confidence < threshold for step in chain)
    steps = Random(f"{seed}/where").sample(range(1, len(chain) + 1), count)
    return lambda _, after: min((step for step in steps if step > after), default=None)


def every_step(chain: Chain, after: int) -> int | None:
    return after + 1 if after < len(chain) else None


def greedy_redo(case: Case, chain: Chain, threshold: float) -> Program[Outcome]:
    """The control. Only rounding can make it change anything."""
    if not (step := doubtful(threshold)(chain, 0)):
        return Outcome(chain)
    kept = chain[: step - 1]
    again = yield from case.decoder.chain(case.problem, kept)
    return Outcome(again, checked=1, redone=len(chain) - len(kept))


def vote(case: Case, chain: Chain, size: int, weighted: bool) -> Program[Outcome]:
    """Among the greedy chain, which wins ties, and sampled ones."""
    chains = [chain]
    for sample in range(1, size):
        chains.append((yield from case.decoder.chain(case.problem, pick=case.sampler(sample))))
    votes: dict[str, float] = defaultdict(float)
    for voter in chains:
        votes[voter[-1].value] += joint_confidence(voter) if weighted else 1
    winner = max(chains, key=lambda voter: votes[voter[-1].value])
    return Outcome(winner, redone=(size - 1) * len(chain))


def apply(
    policy: Policy, case: Case, chain: Chain, threshold: float, budget: int
) -> Program[Outcome]:
    match policy.kind:
        case "none":
            return Outcome(chain)
        case "greedy-redo":
            return (yield from greedy_redo(case, chain, threshold))
        case "restart":
            again = yield from case.decoder.chain(case.problem, pick=case.sampler(1))
            return Outcome(again, redone=len(chain))
        case "vote" | "weighted-vote":
            return (yield from vote(case, chain, policy.votes, policy.kind != "vote"))
        case "stronger":
            assert case.stronger
            return Outcome((yield from case.stronger.chain(case.problem)), redone=len(chain))
    places = {"": doubtful(threshold), "every": every_step}
    places["random"] = at_random(chain, threshold, case.seed)
    return (yield from repair(case, chain, places[policy.where], WAYS[policy.kind], budget))

"""Each policy, as a choice of where to redo, how to write, and what to accept."""

from random import Random

from slipfinder._models.driver import Program, done, together
from slipfinder._repair import drafts
from slipfinder._repair.case import Case
from slipfinder._repair.drafts import rests
from slipfinder._repair.loop import Draft, Strategy, Work, Write
from slipfinder._repair.moves import (
    Test,
    always,
    as_written,
    best_step,
    doubtful,
    each,
    majority,
    once,
)
from slipfinder._repair.names import Policy
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._trace.trace import Steps

_PASSES = 0.5  # a step that is trusted this much is left alone
_SETTLED = 0.8  # under `located`, a value that is less likely is weighed against its rivals
_LOCATED_SAMPLES = 4  # of free text
_DRAWS = 2  # of a step that `stepwise` doubts


def strategy_of(policy: Policy, case: Case) -> Strategy:
    writer, steps, more = case.writer, case.steps, policy.votes - 1
    match policy.kind:
        case "none":
            return Strategy(once(None), rests(writer, 0), always)
        case "greedy-redo":  # the control: only rounding can make it change anything
            below = (n for n, step in enumerate(steps, 1) if case.doubts(step))
            return Strategy(once(next(below, None)), rests(writer, 0), always)
        case "stronger":
            return Strategy(once(1), rests(case.stronger, 0), always, questions=False)
        case "restart" if not policy.votes:
            return Strategy(once(1), rests(writer, 1), always, questions=False)
        case "vote" | "weighted-vote":
            accept = majority(weighted=policy.kind != "vote")
            return Strategy(once(1), rests(writer, more), accept, questions=False)
        case "redo" | "redo-random" | "restart":
            anywhere = Random(writer.seed).randint(1, len(steps))
            start = {"redo": case.suspect, "redo-random": anywhere, "restart": 1}[policy.kind]
            return Strategy(once(start if case.suspect else None), rests(writer, more), majority())
        case "located" if isinstance(writer, ChainWriter):
            where = as_written(writer, each(doubtful(case), case.budget))
            return Strategy(where, _by_the_localizer(case), best_step(done))
        case "located":
            return Strategy(once(case.suspect), rests(writer, _LOCATED_SAMPLES), majority())
        case "stepwise":
            return _stepwise(case)
    where = each(_which_steps(policy.where, case), case.budget)
    return Strategy(where, _way(policy.kind, case), best_step(writer.write))


def _which_steps(place: str, case: Case) -> Test:
    if place == "random":  # as many steps as are doubtful, but anywhere
        count = sum(case.doubts(step) for step in case.steps)
        drawn = Random(f"{case.writer.seed}/where").sample(range(1, len(case.steps) + 1), count)
        return lambda steps: done(len(steps) in drawn)
    if place == "true" and (is_slip := case.is_slip):
        return lambda steps: done(is_slip(steps))
    return (lambda steps: done(True)) if place == "every" else doubtful(case)


def _way(kind: str, case: Case) -> Write:
    if kind == "reverse" and case.reverse:
        trust = drafts.backwards(case.writer, case.reverse)
        return drafts.closest_rivals(case.writer, trust, _PASSES, both_ways=True)
    if kind == "resample":
        return drafts.resampled(case.writer)
    return drafts.asked_alone(case.stronger if kind == "escalate" else case.writer)


def _by_the_localizer(case: Case) -> Write:
    """All before the step is settled, which is just what the hazard model takes as given."""
    trust = case.trust
    assert trust
    if case.has_checks:
        return drafts.closest_rivals(case.writer, trust, _SETTLED)

    def write(work: Work) -> Program[list[Draft]]:
        """Without checks every rival looks worse than the greedy value, so it is asked anew."""
        if (yield from trust(work.so_far)) >= _PASSES:
            return []
        return (yield from drafts.asked_alone(case.writer)(work))

    return write


def _stepwise(case: Case) -> Strategy:
    """Check each step before going on. A doubtful one gives way to a more trusted sample."""
    trust, trusted = case.trust, dict[int, float]()
    assert trust

    def is_doubted(steps: Steps) -> Program[bool]:
        trusted[len(steps)] = yield from trust(steps)
        return trusted[len(steps)] < case.threshold

    def draw(steps: Steps, sample: int) -> Program[Draft | None]:
        other = yield from case.writer.another(steps, sample)
        return Draft(other, (yield from trust(other))) if other else None

    def write(work: Work) -> Program[list[Draft]]:
        draws = [draw(work.so_far, work.checked * _DRAWS + n) for n in range(_DRAWS)]
        others = filter(None, (yield from together(draws)))
        return [Draft(work.so_far, trusted[work.number]), *others]

    return Strategy(each(is_doubted, case.budget), write, best_step(case.writer.finish))

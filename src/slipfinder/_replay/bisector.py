"""Bisect a failed trace: start from what `locate` believes, and let replays overrule it."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slipfinder._errors import SkippedError, SlipfinderError
from slipfinder._files import digest
from slipfinder._formats.calls import chance_of
from slipfinder._localize.locator import Location, Locator
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program
from slipfinder._repair.guided.repairer import Test, refuse_without_a_problem, test_of
from slipfinder._replay.branches import Replayed
from slipfinder._replay.evidence import Seen
from slipfinder._replay.findings import bisection_of
from slipfinder._replay.replayers import Replays
from slipfinder._replay.result import Bisection
from slipfinder._replay.search import Move, ReplaySearch
from slipfinder._trace.trace import Step, Trace

MOST_BISECTED = 10_000  # steps
_BELIEVED = 0.5  # the share of the prior that follows `locate`; the rest is even
_MOST_CONTROLS, _BY_CHANCE = 8, 0.02  # and how rarely a sound command may fail them all
_NO_CONTROL = (
    "No control was run, so the replay command was taken on trust. For one, have it return its "
    "'messages', or put a run that passed in the file."
)
_FAILED_CONTROL = (
    "A run that had passed failed all {} replays that kept it up to step {}. So the replay command "
    "may not restore the tools' state, and nothing is proved."
)


@dataclass(frozen=True)
class Bisector:
    locator: Locator
    max_replays: int
    seed: int
    at_once: int = 1
    _retests: list[bool] = field(default_factory=list)  # which show how steady the test is

    def seed_for(self, keep: int, number: int) -> int:
        return int(digest([self.seed, keep, number])[:7], 16)

    def start(
        self, trace: Trace, surely_fails: bool = False, can_ask: bool = False
    ) -> tuple[Location, ReplaySearch]:
        if len(trace.steps) > MOST_BISECTED:
            raise SlipfinderError(f"it has more than {MOST_BISECTED:,} steps, the limit of bisect")
        located = self.locator(replace(trace, failed=True))
        believed = np.array([step.p_first_slip for step in located.steps])
        prior = _BELIEVED * believed + (1 - _BELIEVED) / len(believed)
        again = np.array(
            [_chance_again(step) if trace.is_run else math.nan for step in trace.steps]
        )
        return located, ReplaySearch(
            prior, self.max_replays, surely_fails, again, can_ask, self._retests
        )

    def bisect(
        self, trace: Trace, replays: Replays, passing: Sequence[Trace] = ()
    ) -> Program[Bisection]:
        """`passing` are runs of the same file that passed, which can serve as controls."""
        located, search = self.start(trace, replays.surely_fails, replays.can_ask)
        ended: list[Replayed] = []

        def replay(move: Move, number: int) -> Program[Seen]:
            ended.append((yield from replays.replay(move, self.seed_for(move.keep, number))))
            return ended[-1].seen

        first, unfaithful = yield from replays.begin()
        search.add(*first)
        cost = Cost()
        if not unfaithful:
            program = search.run(replay, self.at_once, replays.ask_again)
            yield from cost.watch(program) if replays.surely_fails else program
        self._retests.extend(search.retests)
        found = bisection_of(trace, located, search, ended, replays)
        if unfaithful:
            note = f"With every step kept, the run did not fail as it had: {unfaithful}"
            return replace(found, verdict="unclear", suspect=None, notes=[*found.notes, note])
        if replays.needs_control and found.verdict == "slip":
            own = [each.run for each in ended if each.seen.passed and each.run]
            found = yield from self._controlled(found, replays, own[-1:], passing[:2])
        return replace(found, tokens=cost.written)

    def _controlled(
        self, found: Bisection, replays: Replays, own: Sequence[Trace], others: Sequence[Trace]
    ) -> Program[Bisection]:
        """A command that breaks every run which it cuts would make a slip of any step.

        A passing replay of its `own` comes first. Other runs may have no state to lose there.
        """
        rate = min(found.without[0] / (found.without[1] + 1), 0.9)
        needed = min(math.ceil(math.log(_BY_CHANCE) / math.log(1 - rate)), _MOST_CONTROLS)
        waiting, failures = deque([*own, *others]), 0
        while waiting and failures < needed and found.replays < self.max_replays:
            run = waiting.popleft()
            keep = min(found.suspect or 0, len(run.steps))
            passed = yield from replays.control(run, keep, self.seed_for(keep, -found.replays))
            found = replace(found, replays=found.replays + 1)
            if passed:
                return found
            if passed is False:
                is_own = any(run is each for each in own)
                waiting = deque([run]) if is_own else deque([*waiting, run])
                failures += 1
        if not failures:
            return replace(found, notes=[*found.notes, _NO_CONTROL])
        note = _FAILED_CONTROL.format(failures, found.suspect)
        return replace(found, verdict="unclear", notes=[*found.notes, note])


def _chance_again(turn: Step) -> float:
    """The model's own chance of doing the same, if its logprobs are known."""
    if turn.action:
        return turn.confidence
    return (
        chance_of([t for t in turn.tokens if t.probability is not None])
        if turn.tokens
        else math.nan
    )


def failing_test(trace: Trace, accept: Test | None) -> Test:
    """The test for replays by our own model, which the solution has to fail."""
    if trace.is_run:
        raise SlipfinderError(
            "it is an agent's run, whose tools only you can run; give its command, or --replay"
        )
    refuse_without_a_problem(trace)
    if not (test := test_of(trace, accept)):
        raise SlipfinderError("it has no test; give --accept COMMAND, or --field answer=PATH")
    if (passes := test(trace.whole_text)) is None:
        raise SlipfinderError("the test cannot tell whether it is right")
    if passes:
        raise SkippedError("it passes the test, so there is no failure to bisect")
    return test

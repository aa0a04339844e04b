"""Bisect a failed trace: start from what `locate` believes, and let replays overrule it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slipfinder._errors import SkippedError, SlipfinderError
from slipfinder._files import digest
from slipfinder._localize.evidence import doubts_of
from slipfinder._localize.locator import Location, Locator
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program
from slipfinder._repair.guided.repairer import Test, refuse_without_a_problem, test_of
from slipfinder._replay.branches import branch_of
from slipfinder._replay.replayers import Replay
from slipfinder._replay.result import BisectedStep, Bisection
from slipfinder._replay.search import ReplaySearch
from slipfinder._trace.trace import Trace

MOST_BISECTED = 10_000  # steps
_NO_BRANCH = (
    "No passing replay is shown: their 'messages' could not be read, or did not begin with the "
    "kept steps and then differ. They should be the whole new run."
)
_BELIEVED = 0.5  # the share of the prior that follows `locate`; the rest is even


@dataclass(frozen=True)
class Bisector:
    locator: Locator
    max_replays: int
    seed: int
    at_once: int = 1

    def seed_for(self, keep: int, number: int) -> int:
        return int(digest([self.seed, keep, number])[:7], 16)

    def start(self, trace: Trace, surely_fails: bool) -> tuple[Location, ReplaySearch]:
        if len(trace.steps) > MOST_BISECTED:
            raise SlipfinderError(f"it has more than {MOST_BISECTED:,} steps, the limit of bisect")
        located = self.locator(replace(trace, failed=True))
        believed = np.array([step.p_first_slip for step in located.steps])
        prior = _BELIEVED * believed + (1 - _BELIEVED) / len(believed)
        return located, ReplaySearch(prior, self.max_replays, surely_fails)

    def bisect(
        self, trace: Trace, replay: Replay, surely_fails: bool = False
    ) -> Program[Bisection]:
        located, search = self.start(trace, surely_fails)
        passing: dict[int, list[Any]] = defaultdict(list)  # runs, by the steps that they kept

        def outcome(keep: int, number: int) -> Program[bool | None]:
            found = yield from replay(keep, self.seed_for(keep, number))
            if found.passed and found.messages:
                passing[keep].append(found.messages)
            if found.is_earlier:
                search.count_as_earlier(keep, bool(found.passed))
            return found.passed

        cost = Cost()
        program = search.run(outcome, self.at_once)
        yield from cost.watch(program) if surely_fails else program
        suspect, is_hopeless = search.suspect, search.verdict == "always-fails"
        earlier = sorted((keep for keep in passing if keep < suspect), reverse=True)
        branches = (branch_of(trace, n, run, suspect) for n in earlier for run in passing[n])
        repair = None if search.never_falls else next(filter(None, branches), None)
        is_dropped = bool(earlier) and not (repair or search.never_falls)
        passed, tried = search.passed.astype(int), search.tried.astype(int)
        return Bisection(
            id=trace.id,
            verdict=search.verdict,
            suspect=None if is_hopeless else suspect,
            candidates=[] if is_hopeless else search.candidates,
            replays=search.replays,
            steps=_steps(trace, search),
            without=(int(passed[:suspect].sum()), int(tried[:suspect].sum())),
            kept=(int(passed[suspect:].sum()), int(tried[suspect:].sum())),
            repair=repair,
            tokens=cost.written,
            notes=[*doubts_of(trace), *_notes(search), *([_NO_BRANCH] if is_dropped else [])],
            located=located,
        )


def _steps(trace: Trace, search: ReplaySearch) -> list[BisectedStep]:
    belief = search.belief
    counts = search.tried.astype(int), search.passed.astype(int)
    rates = belief.rates, belief.rate_quantile(0.05), belief.rate_quantile(0.95)
    columns = [each[: len(trace.steps)].tolist() for each in (belief.p_decisive, *counts, *rates)]
    rows = zip(trace.steps, zip(*columns, strict=True), strict=True)
    return [replace(BisectedStep(step.text, *row), source=step.source) for step, row in rows]


def _notes(search: ReplaySearch) -> list[str]:
    notes = []
    if unknown := int(search.unknown.sum()):
        notes.append(f"{unknown} of {search.replays} replays timed out, or could not tell.")
    if search.never_falls:
        notes.append("The pass rate never falls, so the failure may have been chance.")
    if search.passed[-1]:
        notes.append("Replays that kept every step passed too, so the test itself may vary.")
    return notes


def failing_test(trace: Trace, accept: Test | None) -> Test:
    """The test for replays by our own model, which the solution has to fail."""
    if trace.is_run:
        raise SlipfinderError("it is an agent's run, whose tools only you can run; give --replay")
    refuse_without_a_problem(trace)
    if not (test := test_of(trace, accept)):
        raise SlipfinderError("it has no test; give --accept COMMAND, or --field answer=PATH")
    if (passes := test(trace.whole_text)) is None:
        raise SlipfinderError("the test cannot tell whether it is right")
    if passes:
        raise SkippedError("it passes the test, so there is no failure to bisect")
    return test

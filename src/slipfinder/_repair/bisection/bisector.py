"""Bisect a failed trace: start from what `locate` believes, and let replays overrule it."""

from dataclasses import dataclass, replace

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest
from slipfinder._formats.conversation import Message
from slipfinder._formats.messages import messages_of
from slipfinder._formats.turns import words_of
from slipfinder._localize.evidence import doubts_of
from slipfinder._localize.locator import Location, Locator
from slipfinder._localize.replays import ReplaySearch
from slipfinder._models.cost import Meter
from slipfinder._models.driver import Program
from slipfinder._repair.bisection.replayers import Replay, messages_before
from slipfinder._repair.bisection.result import BisectedStep, Bisection, PassingReplay
from slipfinder._repair.guided.repairer import Test, refuse_without_a_problem, test_of
from slipfinder._trace.trace import Trace, joined

MOST_BISECTED = 10_000  # steps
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
        passing: dict[int, list[Json]] = {}  # a run that passed, by the steps that it kept

        def outcome(keep: int, number: int) -> Program[bool | None]:
            found = yield from replay(keep, self.seed_for(keep, number))
            if found.passed and found.messages:
                passing.setdefault(keep, found.messages)
            return found.passed

        meter = Meter()
        program = search.run(outcome, self.at_once)
        yield from meter.watch(program) if surely_fails else program
        suspect, is_hopeless = search.suspect, search.verdict == "always-fails"
        earlier = sorted((keep for keep in passing if keep < suspect), reverse=True)
        repairs = (_repair(trace, keep, passing[keep], suspect) for keep in earlier)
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
            repair=None if search.never_falls else next(filter(None, repairs), None),
            tokens=meter.written,
            notes=[*doubts_of(trace), *_notes(search)],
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


def _repair(trace: Trace, keep: int, messages: list[Json], suspect: int) -> PassingReplay | None:
    """Set a passing replay against the failure. None if it does not branch off from it.

    A solution is one message, so its two versions share only the question.
    """
    prompt = messages_before(trace, keep if trace.is_run else 0)
    rejected = messages_before(trace, len(trace.steps))[len(prompt) :]
    # A replay may store its system prompt and its results in its own way, so only turns count.
    shared, turns = _turns(prompt), _turns(messages)
    kept, new = turns[: len(shared)], turns[len(shared) :]
    if not new or _words(kept) != _words(shared) or _words(new) == _words(_turns(rejected)):
        return None
    if trace.is_run:
        step = words_of(new[suspect - keep - 1]) if suspect - keep <= len(new) else ""
    else:
        step = new[-1].text().removeprefix(joined(trace.steps[:keep])).strip()
    return PassingReplay(keep, step, prompt, messages[new[0].index :], rejected)


def _turns(messages: list[Json]) -> list[Message]:
    return [each for each in messages_of(messages) if each.role == "agent"]


def _words(turns: list[Message]) -> list[str]:
    return ["".join(words_of(each).split()) for each in turns]


def failing_test(trace: Trace, accept: Test | None) -> Test | None:
    """The test for replays by our own model. None if the solution passes it already."""
    if trace.is_run:
        raise SlipfinderError("it is an agent's run, whose tools only you can run; give --replay")
    refuse_without_a_problem(trace)
    if not (test := test_of(trace, accept)):
        raise SlipfinderError("it has no test; give --accept COMMAND, or --field answer=PATH")
    if (passes := test(trace.whole_text)) is None:
        raise SlipfinderError("the test cannot tell whether it is right")
    return None if passes else test

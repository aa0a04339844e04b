"""`slipfinder.bisect`, and the way through it that the command takes too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from slipfinder._api.scorer import Named, Scorer
from slipfinder._api.sources import FilePath, load_calibration, read_one
from slipfinder._command import CommandError
from slipfinder._errors import (
    SkippedError,
    SlipfinderError,
    UnfitModelError,
    naming_what_to_install,
)
from slipfinder._localize.calibration import Calibration
from slipfinder._localize.locator import Locator
from slipfinder._models.driver import Program, done, run, together
from slipfinder._repair.guided.repairer import Test
from slipfinder._replay.bisector import Bisector, failing_test
from slipfinder._replay.replayers import ByModel, ByRequest, FunctionReplay, Replays
from slipfinder._replay.result import Bisection
from slipfinder._trace.text.steps import text_settings
from slipfinder._trace.trace import Trace

if TYPE_CHECKING:
    from slipfinder._models.cache import Cache


@naming_what_to_install()
def bisect(
    trace: Any,
    *,
    replay: Callable[[dict[str, Any]], Any] | None = None,
    model: Named | None = None,
    accept: Callable[[str], bool | None] | None = None,
    checks: Sequence[Named] = (),
    max_replays: int = 64,
    seed: int = 0,
    parallel: int = 1,
    max_tokens: int = 512,
    problem: str | None = None,
    calibration: Calibration | FilePath | None = None,
    split: str = "auto",
    pattern: str | None = None,
    thinking: bool | None = None,
    choice: int = 0,
    fields: Mapping[str, str] | None = None,
    format: str | None = None,
    cache: "Cache" = None,
) -> Bisection:
    """Find the step that decided a failure, by running the trace again from several steps.

    `trace` is whatever `locate` takes. `replay(request)` returns True, False, or None where it
    cannot tell. Without it, `model` goes on from the kept steps, and `accept` tests each solution.
    """
    if not (replay or model) or (replay and accept):
        raise SlipfinderError("give either `replay`, or a `model` with `accept` or a known answer")
    if min(max_replays, parallel, max_tokens) < 1:
        raise SlipfinderError("max_replays, parallel and max_tokens should be at least 1")
    scorer = Scorer(model, problem, checks, cache, needs_evidence=False)
    locator = Locator(calibration=load_calibration(calibration), checks=scorer.check_names)
    settings = text_settings(split, pattern, thinking, problem, fields, False, format)
    bisector = Bisector(locator, max_replays, seed, parallel)
    replays = by_model(scorer, accept, max_tokens)
    if replay:
        replays = partial(ByRequest, answer=FunctionReplay(replay))
    bisecting = Bisecting(scorer, bisector, replays)
    (found,) = bisecting.each([read_one(trace, settings, choice, scorer.takes_text)])
    if isinstance(found, SlipfinderError):
        raise found
    return found


def by_model(scorer: Scorer, accept: Test | None, max_tokens: int) -> Callable[[Trace], Replays]:
    def replays(trace: Trace) -> Replays:
        test = failing_test(trace, accept)
        return ByModel(trace, scorer.model, test, max_tokens)

    return replays


@dataclass(frozen=True)
class Bisecting:
    scorer: Scorer
    bisector: Bisector
    replays_of: Callable[[Trace], Replays]  # which refuses a trace that it cannot replay
    passing: Sequence[Trace] = ()  # from the same file

    def each(self, traces: Sequence[Trace]) -> list[Bisection | SlipfinderError]:
        """Side by side. A trace that cannot be bisected comes as its error."""
        ways = [self._replays_or_error(trace) for trace in traces]
        fit = [t for t, way in zip(traces, ways, strict=True) if not isinstance(way, Exception)]
        scored = iter(self.scorer.each_apart(fit))
        searches = [
            done(way) if isinstance(way, SlipfinderError) else self._search(next(scored), way)
            for way in ways
        ]
        return run(together(searches))

    def _replays_or_error(self, trace: Trace) -> Replays | SlipfinderError:
        if trace.passed:
            return SkippedError("the trace passed, so there is no failure to bisect")
        try:
            return self.replays_of(trace)
        except (UnfitModelError, CommandError):
            raise
        except SlipfinderError as error:
            return error

    def _search(
        self, trace: Trace | SlipfinderError, replays: Replays
    ) -> Program[Bisection | SlipfinderError]:
        if isinstance(trace, SlipfinderError):
            return trace
        alike = [each for each in self.passing if each.cluster == trace.cluster]
        try:
            return (yield from self.bisector.bisect(trace, replays, alike or self.passing))
        except (UnfitModelError, CommandError):
            raise
        except SlipfinderError as error:
            return error

"""`slipfinder.bisect`, and the way through it that the command takes too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
from slipfinder._models.driver import Program, run, together
from slipfinder._repair.guided.repairer import Test
from slipfinder._replay.bisector import Bisector, failing_test
from slipfinder._replay.replayers import Answer, FunctionReplay, by_model, by_request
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
    answer = FunctionReplay(replay) if replay else None
    bisecting = Bisecting(scorer, bisector, answer, accept, max_tokens)
    (found,) = bisecting.each([read_one(trace, settings, choice, scorer.takes_text)])
    if isinstance(found, SlipfinderError):
        raise found
    return found


@dataclass(frozen=True)
class Bisecting:
    """Replays come from `answer`. Without one, the scorer's model writes them."""

    scorer: Scorer
    bisector: Bisector
    answer: Answer | None
    accept: Test | None
    max_tokens: int

    def each(self, traces: Sequence[Trace]) -> list[Bisection | SlipfinderError]:
        """Side by side. A trace that cannot be bisected comes as its error."""
        tests = [self._test_or_error(trace) for trace in traces]
        failed = [
            t for t, test in zip(traces, tests, strict=True) if not isinstance(test, Exception)
        ]
        scored = iter(self.scorer.each_apart(failed))
        searches = [
            self._search(test if isinstance(test, SlipfinderError) else next(scored), test)
            for test in tests
        ]
        return run(together(searches))

    def _test_or_error(self, trace: Trace) -> Test | SlipfinderError | None:
        """The test for our own model's replays. With `answer`, there is none."""
        if trace.passed:
            return SkippedError("the trace passed, so there is no failure to bisect")
        try:
            return None if self.answer else failing_test(trace, self.accept)
        except CommandError:
            raise
        except SlipfinderError as error:
            return error

    def _search(
        self, trace: Trace | SlipfinderError, test: Any
    ) -> Program[Bisection | SlipfinderError]:
        if isinstance(trace, SlipfinderError):
            return trace
        try:
            if self.answer:
                return (yield from self.bisector.bisect(trace, by_request(trace, self.answer)))
            replay = by_model(trace, self.scorer.model, test, self.max_tokens)
            return (yield from self.bisector.bisect(trace, replay, surely_fails=True))
        except (UnfitModelError, CommandError):
            raise
        except SlipfinderError as error:
            return error

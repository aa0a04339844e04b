"""`slipfinder.watch`: a verdict on a stream, as each of its steps ends."""

import asyncio
import math
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from slipfinder._api.scorer import Named, Scorer
from slipfinder._errors import SlipfinderError, naming_what_to_install
from slipfinder._formats.live import LiveReply
from slipfinder._localize.locator import LocatedStep, Location, Locator
from slipfinder._localize.running import Running
from slipfinder._trace.signals.confidence import Context, scored_steps
from slipfinder._trace.text.growing import GrowingText
from slipfinder._trace.text.split import splitter
from slipfinder._trace.trace import Kind, Step, Steps, Token, Trace

if TYPE_CHECKING:
    from slipfinder._models.cache import Cache


@overload
def watch(stream: AsyncIterable[Any], **options: Any) -> AsyncIterator[Location]: ...
@overload
def watch(stream: Iterable[Any], **options: Any) -> Iterator[Location]: ...
def watch(  # type: ignore[misc]
    stream: Iterable[Any] | AsyncIterable[Any],
    *,
    problem: str | None = None,
    split: str = "auto",
    pattern: str | None = None,
    choice: int = 0,
    checks: Sequence[Named] = (),
    cache: "Cache" = None,
) -> Iterator[Location] | AsyncIterator[Location]:
    """Yield a Location each time a step of an SDK's stream ends. The stream may be async.

    Each judges the steps so far, by those alone. A step is never changed once it is yielded.
    """
    if isinstance(stream, str | bytes | Mapping) or hasattr(stream, "model_dump"):
        raise SlipfinderError("that is no stream; give a whole response to slipfinder.locate")
    scorer = Scorer(None, checks=checks, cache=cache)
    watcher = _Watcher(problem or "", GrowingText(splitter(split, pattern)), choice, scorer)
    return _later(watcher, stream) if isinstance(stream, AsyncIterable) else _now(watcher, stream)


class _Watcher:
    def __init__(self, problem: str, text: GrowingText, choice: int, scorer: Scorer) -> None:
        self.problem, self.text, self.scorer = problem, text, scorer
        self.locator = Locator(checks=scorer.check_names)
        self.live, self.context, self.running = LiveReply(choice), Context(problem), Running()
        self.steps: list[Step] = []
        self.located: list[LocatedStep] = []

    def add(self, chunk: Any) -> list[Location]:
        ended = self.text.add([*self.live.add(chunk)])
        return [self._located(tokens, is_last=False) for tokens in ended]

    def close(self) -> list[Location]:
        ended = [*self.text.add(self.live.flush()), *self.text.close()]
        found = [self._located(each, is_last=each is ended[-1]) for each in ended]
        if self.steps and not found and any(each.reads_whole for each in self.scorer.checkers):
            return [self._checked(is_last=True)]
        return found

    def _located(self, tokens: list[Token], is_last: bool) -> Location:
        live = self.live
        if not (live.scored or self.scorer.checks) and (is_last or not live.is_thinking):
            raise SlipfinderError(f"the stream has no logprobs; {live.how_to_ask}, or give checks")
        (step,) = scored_steps([tokens], self.context)
        if not self.scorer.checks:
            return self._running(step, is_last)
        self.steps.append(step if live.scored else Step(step.text))
        self._check_step()
        return self._checked(is_last)

    def _trace(self, steps: Steps, is_last: bool) -> Trace:
        live, name = self.live, self.live.id or "stream"
        scored = live.scored / max(live.scored + live.unscored, 1)
        trace = Trace(name, steps, self.problem, model=live.model, scored=scored)
        kind: Kind = "text" if live.scored else "unscored"
        return replace(
            trace, doubts=tuple(live.doubts(is_last, bool(self.scorer.checks))), kind=kind
        )

    def _running(self, step: Step, is_last: bool) -> Location:
        """Locate by confidence alone, at a cost that does not grow with the steps so far."""
        running, trace = self.running, self._trace((step,), is_last)
        p_first_slip = running.add(step.confidence)
        self.located.append(
            LocatedStep(step.text, step.confidence, p_first_slip, step.weakest, {}, step.signals)
        )
        verdict, candidates = running.judged(bool(trace.doubts))
        return Location(
            id=trace.id,
            suspect=running.suspect,
            verdict=verdict,
            p_clean=math.exp(running.log_clean),
            candidates=candidates,
            steps=self.located.copy(),
            method=self.locator.method,
            calibrated=False,
            notes=list(trace.doubts),
            signal="choices",
            scored=trace.scored,
            doubts=list(trace.doubts),
            problem=self.problem,
            model=trace.model,
        )

    @naming_what_to_install()
    def _check_step(self) -> None:
        from slipfinder._models.driver import run

        step, found = self.steps[-1], {}
        for checker in self.scorer.checkers:
            spent = sum(checker.name in earlier.checks for earlier in self.steps)
            if not checker.reads_whole and checker.budget.takes(step, spent):
                found[checker.name] = run(checker.last(self.problem, tuple(self.steps)))
        self.steps[-1] = replace(step, checks=found)

    def _checked(self, is_last: bool) -> Location:
        """A check that reads whole traces waits for the end."""
        whole = [checker for checker in self.scorer.checkers if checker.reads_whole and is_last]
        (trace,) = self.scorer.checked([self._trace(tuple(self.steps), is_last)], whole)
        if isinstance(trace, SlipfinderError):
            raise trace
        return self.locator(trace)


def _now(watcher: _Watcher, stream: Iterable[Any]) -> Iterator[Location]:
    for chunk in stream:
        yield from watcher.add(chunk)
    yield from watcher.close()


async def _later(watcher: _Watcher, stream: AsyncIterable[Any]) -> AsyncIterator[Location]:
    blocks = bool(watcher.scorer.checks)  # a check may ask a model
    async for chunk in stream:
        for found in await asyncio.to_thread(watcher.add, chunk) if blocks else watcher.add(chunk):
            yield found
    for found in await asyncio.to_thread(watcher.close) if blocks else watcher.close():
        yield found

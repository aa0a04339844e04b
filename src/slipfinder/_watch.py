"""`slipfinder.watch`: a verdict on a stream, as each of its steps ends."""

import asyncio
import math
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

from slipfinder._errors import SlipfinderError, naming_what_to_install
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.features import unfitted
from slipfinder._localize.locate import LocatedStep, Location, Locator, check_numbers
from slipfinder._localize.running import Running
from slipfinder._readers.live import LiveReply
from slipfinder._readers.providers import DELTAS
from slipfinder._scorer import Named, Scorer
from slipfinder._text.confidence import Context, scored_steps
from slipfinder._text.growing import GrowingText
from slipfinder._text.split import splitter
from slipfinder._trace import Step, Token, Trace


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
) -> Iterator[Location] | AsyncIterator[Location]:
    """Yield a Location each time a step of an SDK's stream ends. The stream may be async.

    Each judges the steps so far, by those alone. A step is never changed once it is yielded.
    """
    if isinstance(stream, str | bytes | Mapping) or hasattr(stream, "model_dump"):
        raise SlipfinderError("that is no stream; give a whole response to slipfinder.locate")
    scorer = Scorer(None, checks=checks)
    watcher = _Watcher(problem or "", GrowingText(splitter(split, pattern)), choice, scorer)
    return _later(watcher, stream) if isinstance(stream, AsyncIterable) else _now(watcher, stream)


class _Watcher:
    def __init__(self, problem: str, text: GrowingText, choice: int, scorer: Scorer) -> None:
        self.problem, self.text, self.scorer = problem, text, scorer
        self.method = Locator(checks=scorer.check_names).method
        self.live, self.context, self.running = LiveReply(choice), Context(problem), Running()
        self.steps: list[Step] = []
        self.located: list[LocatedStep] = []
        self.notes: list[str] = []

    def add(self, chunk: Any) -> list[Location]:
        ended = self.text.add([*self.live.add(chunk)])
        return [self._located(tokens, is_last=False) for tokens in ended]

    def close(self) -> list[Location]:
        ended = [*self.text.add(self.live.flush()), *self.text.close()]
        return [self._located(each, is_last=each is ended[-1]) for each in ended]

    def _located(self, tokens: list[Token], is_last: bool) -> Location:
        live, running = self.live, self.running
        if not live.scored and (is_last or not live.is_thinking):
            raise SlipfinderError(f"the stream has no logprobs; {live.reply.how_to_ask}")
        (step,) = scored_steps([tokens], self.context)
        self.steps.append(step)
        step, p_right = self._checked() if self.scorer.checks else (step, step.confidence)
        figures = step.confidence, running.add(p_right)
        self.located.append(
            LocatedStep(step.text, *figures, step.weakest, check_numbers(step), step.signals)
        )
        doubts = list(live.doubts(is_last))
        verdict, candidates = running.judged(bool(doubts))
        return Location(
            id=live.reply.id.removeprefix(DELTAS) or "stream",
            suspect=running.suspect,
            verdict=verdict,
            p_clean=math.exp(running.log_clean),
            candidates=candidates,
            steps=self.located.copy(),
            method=self.method,
            calibrated=False,
            notes=[*doubts, *self.notes],
            signal="choices",
            scored=live.scored / max(live.scored + live.unscored, 1),
            doubts=doubts,
            problem=self.problem,
            model=live.reply.model,
        )

    @naming_what_to_install()
    def _checked(self) -> tuple[Step, float]:
        """The last step with its findings, and the trust in it."""
        from slipfinder._decoding.driver import run

        step, found = self.steps[-1], {}
        with self.scorer.turn:
            for checker in (each for each in self.scorer.checkers if each.chosen((step,))):
                program = checker.last(self.problem, tuple(self.steps), None, {})
                found[checker.settings.name] = run(program)
        self.notes += [f"Step {len(self.steps)}: {f.note}" for f in found.values() if f.note]
        step = replace(step, checks=found)
        return step, float(unfitted(Evidence.of([Trace("", (step,))], "confidence"))[0])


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

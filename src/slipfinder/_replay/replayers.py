"""Who runs a trace again: the user's function, the user's command, or our own model."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from slipfinder._command import Command, Ended
from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest
from slipfinder._formats.files.objects import plain
from slipfinder._models.base import Model
from slipfinder._models.driver import Program, ask, done
from slipfinder._repair.guided.repairer import Test, writer_for
from slipfinder._replay.branches import Replayed, against, with_messages
from slipfinder._replay.evidence import Asked, Seen
from slipfinder._replay.journal import Journal
from slipfinder._replay.requests import request_for
from slipfinder._replay.search import Move
from slipfinder._trace.trace import Trace, joined

A = TypeVar("A")
B = TypeVar("B")


class Replays(Protocol):
    """The replays of one failed trace. Only `replay` has to be given."""

    can_ask: bool = False  # for one step again
    surely_fails: bool = False  # with all its steps kept
    needs_control: bool = False  # since someone else's code restores the state
    calls: int | None = None  # that reached a model
    rescue: str | None = None  # a stronger model, which does the live turns

    def replay(self, move: Move, seed: int) -> Program[Replayed]: ...

    def begin(self) -> Program[tuple[list[Seen], str]]:
        """The replays that come before the search, and why they show it to be futile."""
        return done(([], ""))

    def ask_again(self, keep: int) -> Program[Asked | None]:
        return done(None)

    def control(self, passing: Trace, keep: int, seed: int) -> Program[bool | None]:
        """Whether another run, which passed, still does when it is cut at this place."""
        return done(None)


class Said(NamedTuple):
    passed: bool | None
    messages: Any = None


class Answer(Protocol):
    """What runs the replay that a request asks for."""

    def __call__(self, request: Json) -> Said: ...

    def stop(self) -> None:
        """End the replays that are under way in other threads, if that can be done."""


def in_threads(work: Callable[[A], B], stop: Callable[[], None]) -> Callable[[A], Program[B]]:
    """The work as a program. Those that wait together run at once."""

    def each(asked: Sequence[Callable[[], B]]) -> list[B]:
        if len(asked) == 1:
            return [asked[0]()]
        with ThreadPoolExecutor(len(asked)) as pool:
            try:
                running = list(map(pool.submit, asked))
                for ended in wait(running, return_when=FIRST_EXCEPTION).done:
                    ended.result()
            except BaseException:  # such as Ctrl-C, which only this thread gets
                stop()
                raise
        return [future.result() for future in running]

    return lambda one: ask(each, partial(work, one))  # no two are equal, so none shares an answer


class ByRequest(Replays):
    """A timeout or a null is not put in the journal, since its cause may pass."""

    needs_control = True

    def __init__(self, trace: Trace, answer: Answer, journal: Journal | None = None) -> None:
        self._trace, self._answer, self._journal = trace, answer, journal
        self._replaying = in_threads(self._replay, answer.stop)

    def replay(self, move: Move, seed: int) -> Program[Replayed]:
        return self._replaying(request_for(self._trace, move.keep, seed))

    def control(self, passing: Trace, keep: int, seed: int) -> Program[bool | None]:
        passed, messages = self._answer(request_for(passing, keep, seed))
        # A command that restores its own checkpoints, by the id, has run the failed trace again.
        is_that_run = with_messages(passing, Seen(keep, None), messages).seen.shared is not None
        return done(passed if is_that_run or passing.id != self._trace.id else None)

    def _replay(self, request: Json) -> Replayed:
        key = digest(json.dumps(request, default=str))
        if self._journal and (earlier := self._journal.recall(key)):
            return Replayed(earlier)
        passed, messages = self._answer(request)
        found = with_messages(self._trace, Seen(request["keep"], passed), messages)
        if self._journal and passed is not None:
            self._journal.add(key, found.seen)
        return found._replace(run=found.run and replace(found.run, id=self._trace.id))


def read_outcome(said: Any) -> Said | None:
    """Read what a replay gave. None unless it is true, false or null, or an object with one."""
    own = said if isinstance(said, dict) else {"passed": said}
    passed = own.get("passed", "")
    if passed is not None and not isinstance(passed, bool | np.bool_):
        return None
    # JSON has no NaN or infinity, which a log's logprobs can hold.
    text = json.dumps(plain(own.get("messages")), default=str)
    messages = json.loads(text, parse_constant=lambda _: None)
    return Said(None if passed is None else bool(passed), messages)


@dataclass(frozen=True)
class FunctionReplay:
    replay: Callable[[Json], Any]

    def __call__(self, request: Json) -> Said:
        said = self.replay(deepcopy(request))
        if (found := read_outcome(said)) is None:
            raise SlipfinderError(f"`replay` should return True, False or None, not {said!r:.80}")
        return found

    def stop(self) -> None:
        """A thread cannot be stopped, so the search waits for it."""


@dataclass(frozen=True)
class CommandReplay:
    """`--replay`."""

    command: Command

    def __call__(self, request: Json) -> Said:
        ended = self.command.run(json.dumps(request, default=str) + "\n")
        return Said(None) if ended.status is None else self._read(ended)

    def stop(self) -> None:
        self.command.stopped.set()

    def _read(self, ended: Ended) -> Said:
        if ended.status:
            raise self.command.broke(ended, f"ended with status {ended.status}")
        with suppress(ValueError, RecursionError):
            if found := read_outcome(json.loads(ended.out.rpartition("\n")[2])):
                return found
        raise self.command.broke(ended, 'did not print {"passed": true}, false or null last')


class ByModel(Replays):
    """A solution that runs out of tokens cannot tell, as a timeout cannot."""

    surely_fails = True

    def __init__(self, trace: Trace, model: Model, test: Test, max_tokens: int) -> None:
        self._trace, self._model, self._test, self._max_tokens = trace, model, test, max_tokens
        self.calls = 0

    def replay(self, move: Move, seed: int) -> Program[Replayed]:
        writer = writer_for(self._trace, self._model, self._max_tokens, seed)
        steps = yield from writer.write(self._trace.steps[: move.keep], 1)
        self.calls = (self.calls or 0) + 1
        new = Trace("", tuple(steps), text=joined(steps, writer.joint))
        passed = None if steps[-1].value is None else self._test(new.text)
        return Replayed(against(self._trace, new, Seen(move.keep, passed)), new)

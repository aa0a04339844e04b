"""Who runs a trace again: the user's function, the user's command, or our own model."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from slipfinder._command import Command, Ended
from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest
from slipfinder._formats.files.objects import plain
from slipfinder._models.base import Model
from slipfinder._models.driver import Program, ask
from slipfinder._repair.guided.repairer import Test, writer_for
from slipfinder._replay.journal import Journal
from slipfinder._replay.result import Replayed
from slipfinder._trace.trace import Trace, joined

Replay = Callable[[int, int], Program[Replayed]]  # gets the number of steps to keep, and a seed


class Answer(Protocol):
    """What runs the replay that a request asks for."""

    def __call__(self, request: Json) -> Replayed: ...

    def stop(self) -> None:
        """End the replays that are under way in other threads, if that can be done."""


def messages_before(trace: Trace, keep: int) -> list[Json]:
    """All that came before the step after so many, as OpenAI chat messages."""
    if trace.history:
        return trace.history.before(keep)
    messages = [{"role": "user", "content": trace.question}] if trace.question else []
    if not trace.is_run:
        kept = [{"role": "assistant", "content": joined(trace.steps[:keep])}]
        return messages + kept if keep else messages
    contexts = [*(step.context for step in trace.steps), trace.after]
    for number, context in enumerate(contexts[: keep + 1]):
        messages += [{"role": "user", "content": context}] if context else []
        if number < keep:
            messages.append({"role": "assistant", "content": trace.steps[number].text})
    return messages


def request_for(trace: Trace, keep: int, seed: int) -> Json:
    return {
        "id": trace.id,
        "keep": keep,
        "seed": seed,
        "steps": [step.text for step in trace.steps[:keep]],
        "messages": messages_before(trace, keep),
        "cut": _cut(trace, keep),
        "record": trace.record,
    }


def _cut(trace: Trace, keep: int) -> int | None:
    """Where the next step begins in the record's own list of messages. None if it has none."""
    if keep == len(trace.steps):
        return trace.history.length if trace.history else None
    source = trace.steps[keep].source
    return source.messages[0] if source and source.messages else None


def by_request(trace: Trace, answer: Answer) -> Replay:
    """Replays that wait together run at once, each in a thread."""

    def each(asked: Sequence[tuple[int, int]]) -> list[Replayed]:
        requests = [request_for(trace, *place) for place in asked]
        if len(requests) == 1:
            return [answer(requests[0])]
        with ThreadPoolExecutor(len(requests)) as pool:
            try:
                running = [pool.submit(answer, request) for request in requests]
                for ended in wait(running, return_when=FIRST_EXCEPTION).done:
                    ended.result()
            except BaseException:  # such as Ctrl-C, which only this thread gets
                answer.stop()
                raise
        return [future.result() for future in running]

    return lambda keep, seed: ask(each, (keep, seed))


def read_outcome(said: Any) -> Replayed | None:
    """Read what a replay gave. None unless it is true, false or null, or an object with one."""
    own = said if isinstance(said, dict) else {"passed": said}
    passed = own.get("passed", "")
    if passed is not None and not isinstance(passed, bool | np.bool_):
        return None
    # JSON has no NaN or infinity, which a log's logprobs can hold.
    text = json.dumps(plain(own.get("messages")), default=str)
    messages = json.loads(text, parse_constant=lambda _: None)
    return Replayed(None if passed is None else bool(passed), messages)


@dataclass(frozen=True)
class FunctionReplay:
    replay: Callable[[Json], Any]

    def __call__(self, request: Json) -> Replayed:
        said = self.replay(deepcopy(request))
        if (found := read_outcome(said)) is None:
            raise SlipfinderError(f"`replay` should return True, False or None, not {said!r:.80}")
        return found

    def stop(self) -> None:
        """A thread cannot be stopped, so the search waits for it."""


@dataclass
class CommandReplay:
    """`--replay`. A timeout or a null is not stored, since its cause may pass."""

    command: Command
    journal: Journal
    reused: int = 0

    def __call__(self, request: Json) -> Replayed:
        text = json.dumps(request, default=str)
        if (known := self.journal.earlier.get(key := digest(text))) is not None:
            self.reused += 1
            return Replayed(known, is_earlier=True)
        ended = self.command.run(text + "\n")
        found = Replayed(None) if ended.status is None else self._read(ended)
        if found.passed is not None:
            self.journal.add(key, found.passed)
        return found

    def stop(self) -> None:
        self.command.stopped.set()

    def _read(self, ended: Ended) -> Replayed:
        if ended.status:
            raise self.command.broke(ended, f"ended with status {ended.status}")
        with suppress(ValueError, RecursionError):
            if found := read_outcome(json.loads(ended.out.rpartition("\n")[2])):
                return found
        raise self.command.broke(ended, 'did not print {"passed": true}, false or null last')


def by_model(trace: Trace, model: Model, test: Test, max_tokens: int) -> Replay:
    """A solution that runs out of tokens cannot tell, as a timeout cannot."""
    asked = messages_before(trace, 0)

    def replay(keep: int, seed: int) -> Program[Replayed]:
        writer = writer_for(trace, model, max_tokens, seed)
        steps = yield from writer.write(trace.steps[:keep], 1)
        text = joined(steps, writer.joint)
        passed = None if steps[-1].value is None else test(text)
        return Replayed(passed, [*asked, {"role": "assistant", "content": text}])

    return replay

"""Who runs a trace again: the user's function, the user's command, or our own model."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest, read_json, sha256, write_json
from slipfinder._formats.messages import are_messages
from slipfinder._git import git
from slipfinder._models.base import Model
from slipfinder._models.driver import Program, ask
from slipfinder._repair.bisection.result import Replayed
from slipfinder._repair.command import Command, Ended
from slipfinder._repair.guided.repairer import Test, writer_for
from slipfinder._trace.trace import Trace, joined

Replay = Callable[[int, int], Program[Replayed]]  # gets the number of steps to keep, and a seed
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts", ".rb")


def messages_before(trace: Trace, keep: int) -> list[Json]:
    """All that came before the step after so many, as OpenAI chat messages."""
    if trace.history:
        return trace.history(keep)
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
        "record": trace.record,
    }


def by_request(trace: Trace, answer: Callable[[Json], Replayed]) -> Replay:
    """Replays that wait together run at once, each in a thread."""

    def each(asked: Sequence[tuple[int, int]]) -> list[Replayed]:
        requests = [request_for(trace, *place) for place in asked]
        if len(requests) == 1:
            return [answer(requests[0])]
        with ThreadPoolExecutor(len(requests)) as pool:
            return list(pool.map(answer, requests))

    return lambda keep, seed: ask(each, (keep, seed))


def replayed(said: Any) -> Replayed | None:
    """Read what a replay gave.

    None if it is neither true, false nor null, nor an object with one.
    """
    passed, messages = (
        (said.get("passed", ""), said.get("messages")) if isinstance(said, dict) else (said, None)
    )
    if passed is not None and not isinstance(passed, bool | np.bool_):
        return None
    outcome = None if passed is None else bool(passed)
    return Replayed(outcome, messages if are_messages(messages) else None)


def by_function(trace: Trace, replay: Callable[[Json], Any]) -> Replay:
    def answer(request: Json) -> Replayed:
        if (found := replayed(said := replay(deepcopy(request)))) is None:
            raise SlipfinderError(f"`replay` should return True, False or None, not {said!r:.80}")
        return found

    return by_request(trace, answer)


@dataclass
class CommandReplay:
    """`--replay`. Each result is stored as it ends, under the command, its code and the request."""

    command: Command
    folder: Path | None
    reused: int = 0

    def __post_init__(self) -> None:
        self._identity = digest([self.command.words, Path.cwd(), _code_of(self.command.words)])

    def __call__(self, request: Json) -> Replayed:
        text = json.dumps(request, default=str)
        path = self.folder / f"{digest([self._identity, text])}.json" if self.folder else None
        with suppress(SlipfinderError, KeyError):
            # One that timed out is worth another try under another limit.
            if path and (known := read_json(path))["timeout"] in (None, self.command.seconds):
                self.reused += 1
                return Replayed(known["passed"], known["messages"])
        ended = self.command.run(text + "\n")
        found = Replayed(None) if ended.status is None else self._read(ended)
        # A null is not kept, since its cause may pass, as a rate limit does.
        if path and (found.passed is not None or ended.status is None):
            timeout = self.command.seconds if ended.status is None else None
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_json(path, {"version": 1, "timeout": timeout, **found._asdict()}, indent=None)
        return found

    def _read(self, ended: Ended) -> Replayed:
        if ended.status:
            raise self.command.broke(ended, f"ended with status {ended.status}")
        with suppress(ValueError, RecursionError):
            if found := replayed(json.loads(ended.out.rpartition("\n")[2])):
                return found
        raise self.command.broke(ended, 'did not print {"passed": true}, false or null last')


def _code_of(words: list[str]) -> dict[str, str | None]:
    """The checksums of the code that a command may run.

    That is its program, the scripts that it names with those beside them, and the scripts that
    git knows in this folder.
    """
    modules = [then.replace(".", "/") for word, then in pairwise(words) if word == "-m"]
    named = [*words, *(name + end for name in modules for end in (".py", "/__main__.py"))]
    scripts = [Path(word) for word in named if word.endswith(_SCRIPTS) and os.path.isfile(word)]
    beside = [path for script in scripts for path in script.parent.glob(f"*{script.suffix}")]
    listed = git("ls-files", "-z", "--", *(f"*{suffix}" for suffix in _SCRIPTS)) or b""
    tracked = [Path(os.fsdecode(name)) for name in listed.split(b"\0") if name]
    program = Path(shutil.which(words[0]) or "")
    return {str(path): sha256(path) for path in [program, *beside, *tracked]}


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

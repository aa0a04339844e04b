"""Set a passing replay against the failure that it branches off from."""

from collections.abc import Iterator, Mapping
from typing import Any

from slipfinder._files import Json
from slipfinder._formats.files.documents import Document
from slipfinder._formats.reading import read_records
from slipfinder._replay.replayers import messages_before
from slipfinder._replay.result import PassingReplay
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace, joined


def branch_of(trace: Trace, keep: int, messages: Any, suspect: int) -> PassingReplay | None:
    """None unless the replay's messages begin with the kept steps, and then differ."""
    if not trace.is_run:
        return _of_a_solution(trace, keep, messages)
    old = _words(trace)
    prompt = messages_before(trace, keep)
    rejected = messages_before(trace, len(old))[len(prompt) :]
    # A replay may store its system prompt and its results in its own way, so only turns count.
    for replayed in _readings(trace, messages, TextSettings(split="turns")):
        new = _words(replayed)
        if new[:keep] == old[:keep] and new[keep:] not in ([], old[keep:]):
            chosen = messages_before(replayed, len(new))[len(messages_before(replayed, keep)) :]
            step = replayed.steps[suspect - 1].text if suspect <= len(new) else ""
            return PassingReplay(keep, step, prompt, chosen, rejected)
    return None


def _of_a_solution(trace: Trace, keep: int, messages: Any) -> PassingReplay | None:
    """A solution is one message, so its two versions share only the question."""
    prompt = messages_before(trace, 0)
    rejected = messages_before(trace, len(trace.steps))[len(prompt) :]
    for replayed in _readings(trace, messages, TextSettings()):
        text = replayed.whole_text
        if text.split() != joined(trace.steps).split():
            step = text.removeprefix(joined(trace.steps[:keep])).strip()
            chosen: list[Json] = [{"role": "assistant", "content": text}]
            return PassingReplay(keep, step, prompt, chosen, rejected)
    return None


def _readings(trace: Trace, messages: Any, settings: TextSettings) -> Iterator[Trace]:
    """The messages as a trace: by themselves, or in the place of a list of the record's own."""
    own = trace.record if isinstance(trace.record, Mapping) else {}
    in_place = ({**own, key: messages} for key in own if isinstance(own[key], list))
    for record in ({"messages": messages}, *in_place):
        for _, found in read_records([Document("", record)], settings):
            if isinstance(found, Trace):
                yield found


def _words(trace: Trace) -> list[str]:
    return ["".join(step.text.split()) for step in trace.steps]

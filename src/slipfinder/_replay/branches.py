"""Set a replay against the failure that it branches off from."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from slipfinder._files import Json
from slipfinder._formats.files.documents import Document
from slipfinder._formats.reading import read_records
from slipfinder._replay.evidence import Seen
from slipfinder._replay.requests import messages_before
from slipfinder._replay.result import PassingReplay
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Step, Trace, joined


class Replayed(NamedTuple):
    seen: Seen
    run: Trace | None = None  # the whole new run, if it is known
    is_unread: bool = False  # it came with messages that gave no run


def doing(step: Step) -> str:
    """Two steps are the same if this is: their calls, or their text if they have none."""
    return step.action or " ".join(step.text.split())


def against(failed: Trace, new: Trace, seen: Seen, trusts_kept: bool = False) -> Seen:
    """With the place at which it left. That stays unknown unless it begins with the kept steps."""
    start = seen.keep if trusts_kept else 0
    pairs = list(zip(failed.steps, new.steps, strict=False))[start:]
    same = list(takewhile(lambda pair: doing(pair[0]) == doing(pair[1]), pairs))
    if (shared := start + len(same)) < seen.keep:
        return seen
    others = (n for n, (old, own) in enumerate(same, start) if _words(old) != _words(own))
    return seen._replace(shared=shared, reworded=next((n for n in others if n >= seen.keep), None))


def with_messages(failed: Trace, seen: Seen, messages: Any) -> Replayed:
    # A replay may store its system prompt and its results in its own way, so only turns count.
    settings = TextSettings(split="turns" if failed.is_run else "auto")
    for new in _readings(failed, messages, settings) if messages else ():
        placed = against(failed, new, seen)
        if (
            seen.passed
            and placed.shared == len(failed.steps) > seen.keep
            and placed.reworded is None
        ):
            break  # the failed run's own messages, which cannot be what passed
        if placed.shared is not None or not failed.is_run:
            return Replayed(placed, new)
    return Replayed(seen, is_unread=bool(messages))


def repair_from(failed: Trace, new: Trace, keep: int, suspect: int) -> PassingReplay | None:
    """None unless they differ. A solution is one message, so two share only the question."""
    if list(map(_words, new.steps)) == list(map(_words, failed.steps)):
        return None
    prompt = messages_before(failed, keep if failed.is_run else 0)
    rejected = messages_before(failed, len(failed.steps))[len(prompt) :]
    if not failed.is_run:
        step = new.whole_text.removeprefix(joined(failed.steps[:keep])).strip()
        chosen: list[Json] = [{"role": "assistant", "content": new.whole_text}]
        return PassingReplay(keep, step, prompt, chosen, rejected)
    if len(new.steps) <= keep:
        return None
    chosen = messages_before(new, len(new.steps))[len(messages_before(new, keep)) :]
    step = new.steps[suspect - 1].text if suspect <= len(new.steps) else ""
    return PassingReplay(keep, step, prompt, chosen, rejected)


def _readings(trace: Trace, messages: Any, settings: TextSettings) -> Iterator[Trace]:
    """The messages as a trace: in the place of the record's own list, or else by themselves."""
    own = trace.record if isinstance(trace.record, Mapping) else {}
    length = trace.history.length if trace.history else None
    keys = [key for key in own if isinstance(own[key], list) and len(own[key]) == length]
    in_place = [{**own, key: messages} for key in keys] if len(keys) == 1 else []
    for record in (*in_place, {"messages": messages}):
        for _, found in read_records([Document("", record)], settings):
            if isinstance(found, Trace):
                yield found


def _words(step: Step) -> list[str]:
    """Without the calls, which come last."""
    lines = step.text.splitlines()
    is_call = [line.startswith(tuple(f"{tool}(" for tool in step.calls)) for line in lines]
    first_call = is_call.index(True) if step.action and True in is_call else len(lines)
    return [*" ".join(lines[:first_call]).split(), step.action]

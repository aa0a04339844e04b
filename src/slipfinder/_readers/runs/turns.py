"""A conversation as a trace: each turn of an agent is a step, and all else is context."""

import json
import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

from slipfinder._errors import SlipfinderError
from slipfinder._readers.logprobs import ALL_ZERO, either
from slipfinder._readers.parts import Part, flat
from slipfinder._readers.plain import text_of
from slipfinder._readers.reply import question_in
from slipfinder._readers.runs.labels import label_of, name_of
from slipfinder._readers.runs.messages import Message
from slipfinder._readers.runs.stores import Conversation, Record
from slipfinder._text.align import place
from slipfinder._text.confidence import scored_steps
from slipfinder._text.steps import TextSettings
from slipfinder._trace import CUT_OFF, MOST_STEPS, Kind, Step, Token, Trace


@dataclass
class _Turn:
    message: Message
    context: list[str] = field(default_factory=list)


def run_trace(run: Conversation, record: Record, place: str, settings: TextSettings) -> Trace:
    given = question_in(either(record, "problem", "question", "task", "input", "prompt"))
    problem = text_of(record, "problem") or _task(run.messages) or given or settings.problem
    *turns, end = _turns(run.messages, problem)
    if not 0 < len(turns) <= MOST_STEPS:
        raise SlipfinderError(f"it has {len(turns):,} turns of an agent; give 1 to {MOST_STEPS:,}")
    steps = _steps(turns, problem, settings.thinking is not False)
    chances = [t.probability for step in steps for t in step.tokens if t.probability is not None]
    scored = sum(len(t.text) for step in steps for t in step.tokens if t.probability is not None)
    doubts = run.doubts + [ALL_ZERO] * (len(chances) > 3 and min(chances) == 1)
    doubts += [CUT_OFF] * run.replies[-1].is_cut_off
    tools = record.get("tools") or run.tools
    label, notes = label_of(record, [turn.message for turn in turns])
    return Trace(
        name_of(record, place),
        steps,
        problem,
        text_of(record, "group"),
        text_of(record, "model"),
        label,
        doubts=tuple(doubts),
        notes=notes,
        kind=_kind(steps),
        is_run=True,
        after="\n\n".join(end.context),
        cut_off=run.replies[-1].is_cut_off,
        tools=tools if isinstance(tools, str) else json.dumps(tools, default=str) * bool(tools),
        scored=scored / max(sum(len(step.text) for step in steps), 1),
        left_out=tuple(_left_out(run, settings.thinking is False)),
        advice="it is a run without logprobs",
        text=turns[-1].message.text(),
    )


def _task(messages: list[Message]) -> str:
    """What the user says before the first turn; or, if an agent opens, first of all."""
    asked: list[str] = []
    for message in messages:
        if message.role == "agent" and asked:
            break
        if message.role == "user" and message.text():
            asked.append(message.text())
    return "\n\n".join(asked)


def _turns(messages: list[Message], problem: str) -> list[_Turn]:
    """After the last comes one with no message, for what followed it."""
    turns, heard, waiting = list[_Turn](), list[str](), deque[Part]()
    for message in chain.from_iterable(map(_apart, messages)):
        if message.role == "agent" and any(p.kind != "other" for p in message.parts):
            if turns and _goes_on(turns[-1].message, message, is_next=not heard):
                turns[-1].message.parts += message.parts
                turns[-1].message.tokens += message.tokens
                turns[-1].message.is_item = message.is_item
            else:
                own = replace(message, parts=[*message.parts], tokens=[*message.tokens])
                turns.append(_Turn(own, heard))
                heard, waiting = [], deque()
            waiting += message.of_kind("call")
        elif (text := message.text()) and (turns or text not in problem):
            heard.append(f"{message.name or message.role}: {text}")
        heard += (f"{_source(part, waiting)}: {part.text}" for part in message.of_kind("result"))
    return [*turns, _Turn(Message("agent", []), heard)]


def _apart(message: Message) -> Iterator[Message]:
    """Where a server ran a tool within a message, what follows its result is another turn."""
    start = 0
    for end, (part, then) in enumerate(pairwise(message.parts), 1):
        if message.role == "agent" and part.kind == "result" and then.kind != "result":
            yield replace(message, parts=message.parts[start:end], id="")
            start = end
    yield replace(message, parts=message.parts[start:], id="") if start else message


def _goes_on(turn: Message, message: Message, is_next: bool) -> bool:
    is_same = bool(turn.id) and turn.id == message.id and turn.text() != message.text()
    return is_same or (is_next and (turn.is_item or message.is_item))


def _source(result: Part, waiting: deque[Part]) -> str:
    """The call that it answers. Ids recur between turns, and some stores give none."""
    by_id = (call for call in waiting if result.call_id and call.call_id == result.call_id)
    by_name = (call for call in waiting if result.tool in ("", call.tool))
    if not (call := next(by_id, None) or next(by_name, None)):
        return f"{result.tool or 'a tool'} gave"
    waiting.remove(call)
    shown = call.text[:80] + "..." * (len(call.text) > 80)
    return f"{call.tool}({shown}) gave"


def _steps(turns: list[_Turn], problem: str, with_thinking: bool) -> tuple[Step, ...]:
    spelled = [_tokens(turn.message, with_thinking) for turn in turns]
    known = [n for n, own in enumerate(spelled) if any(t.probability is not None for t in own)]
    scored = dict(zip(known, scored_steps([spelled[n] for n in known], problem), strict=True))
    has_several = len({turn.message.name for turn in turns}) > 1
    return tuple(
        replace(
            scored.get(number) or Step("".join(token.text for token in spelled[number])),
            lead="\n\n" * bool(number),
            agent=turn.message.name * has_several,
            context="\n\n".join(turn.context),
        )
        for number, turn in enumerate(turns)
    )


def _tokens(turn: Message, with_thinking: bool) -> list[Token]:
    """Its thinking, text and calls. Only the text can have logprobs."""
    thinking, text = turn.text("thinking") * with_thinking, turn.text()
    said = [Token(text, None)] * bool(text)
    with suppress(SlipfinderError):  # logprobs of another text count as none
        said = place(turn.tokens, text).all_tokens if text and turn.tokens else said
    calls = "\n".join(f"{call.tool}({flat(call.text)})" for call in turn.of_kind("call"))
    before = f"<think>{thinking}</think>\n" * bool(thinking)
    after = "\n" * bool(text and calls) + calls
    return [*[Token(before, None)] * bool(before), *said, *[Token(after, None)] * bool(after)]


def _kind(steps: tuple[Step, ...]) -> Kind:
    lacking = sum(math.isnan(step.confidence) for step in steps)
    return "unscored" if lacking == len(steps) else "plain" if lacking else "text"


def _left_out(run: Conversation, skips_thinking: bool) -> Iterator[str]:
    yield from run.left_out
    if skips_thinking and any(message.of_kind("thinking") for message in run.messages):
        yield "its thinking, which --thinking includes"

"""A run as a trace: each turn of an agent is a step, and all else is context."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

from slipfinder._errors import SlipfinderError
from slipfinder._files import clipped
from slipfinder._formats.accounting import THINKING_LEFT_OUT, accounted
from slipfinder._formats.calls import action_of, chance_of, tokens_of_calls
from slipfinder._formats.chat import as_chat
from slipfinder._formats.conversation import Conversation, Message, Part
from slipfinder._formats.logprobs import ALL_ZERO, UNKNOWN
from slipfinder._formats.written_calls import tools_named
from slipfinder._trace.signals.confidence import scored_steps
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.tokens import place, unscored
from slipfinder._trace.trace import (
    CUT_OFF,
    MOST_STEPS,
    History,
    Kind,
    Source,
    Step,
    Steps,
    Token,
    Trace,
)

_SHOWN = 80  # characters of a call's arguments, by which its result names it


@dataclass
class _Turn:
    message: Message  # all its pieces, joined
    context: list[str] = field(default_factory=list)
    indexes: list[int] = field(default_factory=list)  # of its messages in the record
    start: int = 0  # how many messages came before it


def run_trace(run: Conversation, settings: TextSettings) -> Trace:
    messages = [piece for message in run.messages for piece in _apart(message)]
    task = _task(messages)
    problem = run.problem or task_in(messages) or settings.problem
    turns, after = _turns(messages, [each for each in task if each.text() in problem])
    if not 0 < len(turns) <= MOST_STEPS:
        raise SlipfinderError(f"it has {len(turns):,} turns of an agent; give 1 to {MOST_STEPS:,}")
    steps = _steps(turns, problem, settings.thinking is not False)
    scored = [token for step in steps for token in step.tokens if token.probability is not None]
    scored += (token for turn in turns for token in tokens_of_calls(turn.message))
    doubts, is_cut_off = [], run.replies[-1].is_cut_off
    if len(scored) > 3 and all(token.probability == 1 for token in scored):
        doubts.append(ALL_ZERO)
    if unknown := sum(e.token.probability is None for each in run.replies for e in each.tokens):
        doubts.append(UNKNOWN.format(unknown))
    if is_cut_off:
        doubts.append(CUT_OFF)
    thoughts = [part for each in run.replies for part in each.of_kind("thinking")]
    skipped = thoughts if settings.thinking is False else []
    starts = [*(turn.start for turn in turns), len(messages)]
    trace = Trace(
        "",
        steps,
        problem,
        doubts=tuple(doubts),
        kind=_kind(steps),
        is_run=True,
        after="\n\n".join(after),
        cut_off=is_cut_off,
        scored=sum(len(t.text) for t in scored) / max(sum(len(step.text) for step in steps), 1),
        left_out=(THINKING_LEFT_OUT,) if skipped else (),
        advice="it is a run without logprobs",
        text=turns[-1].message.text(),
        history=History(lambda keep: as_chat(messages[: starts[keep]]), run.length),
    )
    return accounted(trace, run, skipped)


def task_in(messages: list[Message]) -> str:
    return "\n\n".join(each.text() for each in _task(messages))


def _task(messages: list[Message]) -> list[Message]:
    """What the user says before the first turn; or, if an agent opens, first of all."""
    asked: list[Message] = []
    for message in messages:
        if message.role == "agent" and asked:
            break
        if message.role == "user" and message.text():
            asked.append(message)
    return asked


def _turns(messages: list[Message], task: list[Message]) -> tuple[list[_Turn], list[str]]:
    """The turns, and what followed the last. The `task` is the problem, and so no context."""
    turns, heard, waiting = list[_Turn](), list[str](), deque[Part]()
    by_id: dict[str, _Turn] = {}  # the turns since a user last spoke
    unanswered: dict[str, Part] = {}  # calls of earlier turns, as of agents that work side by side
    for number, message in enumerate(messages):
        if message.role == "agent" and has_work(message):
            if not (turn := _continued(message, turns, by_id, is_next=not heard)):
                turn = _Turn(replace(message, parts=[], tokens=[]), heard, start=number)
                turns.append(turn)
                unanswered |= {call.call_id: call for call in waiting if call.call_id}
                heard, waiting = [], deque()
            turn.message.parts += message.parts
            turn.message.tokens += message.tokens
            turn.message.is_item = message.is_item
            if message.index is not None and message.index not in turn.indexes:
                turn.indexes.append(message.index)
            by_id[message.id] = turn
        else:
            is_task = not turns and any(message is each for each in task)
            if message.text() and message.role == "user":
                by_id.clear()
            heard += [] if is_task else told(message)
        waiting += message.of_kind("call")
        for result in message.of_kind("result"):
            heard.append(f"{_call_of(result, waiting, unanswered)} gave: {result.text}")
    return turns, heard


def told(message: Message) -> list[str]:
    """What a message that is no step says, for a context. Users can call tools too."""
    text = words_of(message)
    return [f"{message.name or message.role}: {text}"] if text else []


def words_of(message: Message) -> str:
    """Its thinking, its text and its calls."""
    words = [message.text("thinking"), message.text(), *map(_written, message.of_kind("call"))]
    return "\n".join(filter(None, words))


def has_work(message: Message) -> bool:
    return bool(message.of_kind("call") or message.text() or message.text("thinking"))


def _apart(message: Message) -> Iterator[Message]:
    """A message that holds several turns, cut at its breaks, or where it goes on after a result."""
    parts, start = message.parts, 0
    has_breaks = bool(message.of_kind("break"))
    for end, (part, then) in enumerate(pairwise(parts), 1):
        goes_on = part.kind == "result" and then.kind in ("text", "thinking")
        if message.role == "agent" and (then.kind == "break" if has_breaks else goes_on):
            yield replace(message, parts=parts[start:end], id="", raw=None)
            start = end
    yield replace(message, parts=parts[start:], id="", raw=None) if start else message


def _continued(
    message: Message, turns: list[_Turn], by_id: dict[str, _Turn], is_next: bool
) -> _Turn | None:
    """The turn that this message is a further piece of, if it is one."""
    if turns and is_next and (turns[-1].message.is_item or message.is_item):
        return turns[-1]
    # A result ends a turn, unless the format's ids are known to say otherwise.
    same = by_id.get(message.id) if message.id else None
    return same if is_next or message.has_own_id else None


def _call_of(result: Part, waiting: deque[Part], earlier: dict[str, Part]) -> str:
    """Name the call that a result answers. Ids recur between turns, and some stores give none."""
    by_id = (call for call in waiting if result.call_id and call.call_id == result.call_id)
    by_name = (call for call in waiting if result.tool in ("", call.tool))
    call = next(by_id, None) or earlier.pop(result.call_id, None) or next(by_name, None)
    if not call:
        return result.tool or "a tool"
    if call in waiting:
        waiting.remove(call)
    return _written(call._replace(text=clipped(call.text, _SHOWN)))


def _written(call: Part) -> str:
    return f"{call.tool}({call.text})"


def _steps(turns: list[_Turn], problem: str, with_thinking: bool) -> Steps:
    spelled = [_tokens(turn.message, with_thinking) for turn in turns]
    known = [n for n, own in enumerate(spelled) if any(t.probability is not None for t in own)]
    scored = dict(zip(known, scored_steps([spelled[n] for n in known], problem), strict=True))
    for number, turn in enumerate(turns):
        if of_calls := tokens_of_calls(turn.message):
            scored[number] = _with_calls(scored.get(number), spelled[number], of_calls)
    has_several = len({turn.message.name for turn in turns}) > 1
    return tuple(
        replace(
            scored.get(number) or Step("".join(token.text for token in spelled[number])),
            lead="\n\n" if number else "",
            agent=turn.message.name if has_several else "",
            context="\n\n".join(turn.context),
            calls=_tools(turn.message),
            action=action_of(turn.message),
            source=Source(turn.indexes, turn.message.trace_id, turn.message.span_id),
        )
        for number, turn in enumerate(turns)
    )


def _with_calls(of_text: Step | None, spelled: list[Token], of_calls: list[Token]) -> Step:
    """A turn is right if its text and its calls are."""
    step = of_text or scored_steps([spelled])[0]
    chance, weakest = chance_of(of_calls), min(of_calls, key=lambda token: token.probability or 0)
    return replace(
        step,
        confidence=step.confidence * chance,
        signals={name: value * chance for name, value in step.signals.items()},
        weakest=weakest if chance < step.confidence else step.weakest,
    )


def _tools(turn: Message) -> tuple[str, ...]:
    return tuple([call.tool for call in turn.of_kind("call")] or tools_named(turn.text()))


def _tokens(turn: Message, with_thinking: bool) -> list[Token]:
    """A turn's thinking, text and calls. Only the text is given its logprobs."""
    thinking, text = turn.text("thinking"), turn.text()
    words = unscored(text)
    if text and turn.tokens:
        with suppress(SlipfinderError):  # logprobs of another text count as none
            words = place(turn.tokens, text).all_tokens
    before = f"<think>{thinking}</think>\n" if thinking and with_thinking else ""
    calls = "\n".join(map(_written, turn.of_kind("call")))
    return [*unscored(before), *words, *unscored(f"\n{calls}" if text and calls else calls)]


def _kind(steps: Steps) -> Kind:
    lacking = sum(math.isnan(step.confidence) for step in steps)
    return "unscored" if lacking == len(steps) else "plain" if lacking else "text"

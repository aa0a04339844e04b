"""One conversation from a run's spans, which may repeat its history or hold only what is new."""

import json
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from slipfinder._formats.conversation import Conversation, Message, Record, aside
from slipfinder._formats.messages import messages_of, messages_said, role_of
from slipfinder._formats.parts import flat, parsed, result_of
from slipfinder._formats.requests import failed, requested, unread_in

_ENOUGH = 120  # characters to know a message by, since a store may cut the rest


_KINDS = {
    **dict.fromkeys(("llm", "generation", "chat", "chat_model"), "model"),
    **dict.fromkeys(("generate_content", "text_completion"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
}
_CUT_SHORT = "A span's messages were cut short, so a part of the run may be missing."


class Span(NamedTuple):
    """One call in a tracer's store, as what was asked and what was said."""

    run: str  # the id of its trace
    id: str
    parent: str
    start: float
    kind: str  # model, tool, agent or empty; or function, which is a tool if it has no child
    name: str  # of its agent or its tool
    asked: Any
    said: Any
    record: Record
    system: Any = None
    tools: Any = None
    error: Any = None
    names_a_chat: bool = False  # if it is a lone call, the trace goes by its id


def kind_of_span(named: object) -> str:
    return _KINDS.get(str(named).lower(), "")


def seconds(time: Any) -> float:
    """A time that sorts, from a number or an ISO date."""
    if isinstance(time, float | None) or str(time).isdecimal():
        return float(time or 0)
    moment = datetime.fromisoformat(str(time))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def conversation_of(spans: Sequence[Span]) -> Conversation:
    by_id, history, chat = (
        {span.id: span for span in spans},
        _History(),
        Conversation(id=spans[0].run),
    )
    parents, unread = {span.parent for span in spans}, list[str]()
    # A framework's span around a model's call may hold nothing.
    spans = [s for s in spans if s.kind != "model" or s.asked or s.said or s.error]
    speaking = "model" if any(span.kind == "model" for span in spans) else "agent"
    # Two tracers may each have a span for one call, one inside the other.
    calls = {span.id for span in spans if span.kind == "model" and span.said and span.id}
    spans = [span for span in spans if span.kind != "model" or span.parent not in calls]
    for span in sorted(spans, key=lambda span: span.start):
        if span.kind == "tool" or (span.kind == "function" and span.id not in parents):
            result = result_of({"name": span.name, "content": span.said, "error": span.error})
            history.results.append(Message("tool", [result]))
        elif span.kind == speaking:
            if _is_cut(span.asked) or _is_cut(span.said):
                chat.doubts = [_CUT_SHORT]
            request = _request(span)
            chat.tools = chat.tools or span.tools or request.tools
            history.hear(_from(span, request.messages))
            history.say(_from(span, _response(span)), _agent(span, by_id))
            unread += _unread(span)
    speakers = [span for span in spans if span.kind == speaking]
    chat.messages = [*history.messages, *history.results, aside(*unread)]
    chat.is_stored_run = len(speakers) > 1
    if speakers and speakers[0].names_a_chat and not chat.is_run:
        chat.id = speakers[0].id
    return chat


def _from(span: Span, messages: list[Message]) -> list[Message]:
    """The messages with the span's ids. Their indexes within one span would say nothing."""
    return [
        replace(each, index=None, trace_id=span.run, span_id=span.id or None) for each in messages
    ]


def _request(span: Span) -> Conversation:
    asked = None if _is_cut(span.asked) else parsed(span.asked)
    beside = asked if isinstance(asked, Mapping) else {}
    return requested({"system": span.system, **beside}, messages_said(asked, "user"))


def _response(span: Span) -> list[Message]:
    if not (given := parsed(span.said)):
        return []
    raw = messages_said(given, "assistant")
    if not raw or _is_one_field(raw[0], given):  # structured output
        raw = [{"role": "assistant", "content": flat(span.said)}]
    return messages_of(raw)


def _is_one_field(message: Mapping[str, Any], given: Any) -> bool:
    """Whether the message took one field of an object, and so missed the prose in another."""
    if not isinstance(given, Mapping) or role_of(given):
        return False
    texts = [value for value in given.values() if isinstance(value, str)]
    read = message.get("content")
    return read in texts and any(" " in text for text in texts if text != read)


def _unread(span: Span) -> list[str]:
    if span.error:
        return [failed(span.error, "a request")]
    if span.asked and not parsed(span.said):
        return ["a request whose span has no reply"]
    return unread_in(parsed(span.said))


def _is_cut(value: Any) -> bool:
    is_json = isinstance(value, str) and value.startswith(('[{"', '{"role"', '{"messages"'))
    return is_json and parsed(value) is value


def _agent(span: Span, by_id: Mapping[str, Span]) -> str:
    """The name of the nearest agent's span around it."""
    for _ in by_id:  # which bounds a loop of parents
        if span.kind == "agent" or span.parent not in by_id:
            break
        span = by_id[span.parent]
    return span.name if span.kind == "agent" else ""


def _key(message: Message) -> Hashable:
    calls = tuple(
        (call.tool, json.dumps(parsed(call.text), sort_keys=True)[:_ENOUGH])
        for call in message.of_kind("call")
    )
    results = tuple((part.call_id, part.text[:_ENOUGH]) for part in message.of_kind("result"))
    if message.role != "agent":  # prompts from one template begin alike
        return message.text(), results
    return message.text().rpartition("</think>")[2].strip()[:_ENOUGH], calls


class _History:
    """A turn is known by its words and by how often they came before, since agents loop."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.results: list[Message] = []  # of tools' own spans, in case no request holds them
        self._turns = Counter[Hashable]()
        self._last: Hashable = None  # turn
        self._heard: set[tuple[Hashable, Hashable]] = set()  # each with the turn that it follows

    def hear(self, request: list[Message]) -> None:
        turns, after, known = Counter[Hashable](), self._last, len(self.messages)
        for message in request:
            key = _key(message)
            if message.role == "agent":
                turns[key] += 1
                after = key, turns[key]
                if turns[key] > self._turns[key]:
                    self._add_turn(message)
            elif not self._heard & {(after, key), (None, key)}:
                self._heard.add((after, key))
                self.messages.append(message)
        if len(self.messages) == known:
            self.messages += self.results
        self.results = []

    def say(self, response: list[Message], agent: str) -> None:
        for message in response:
            if message.role == "agent":
                message.name = message.name or agent
                self._add_turn(message)

    def _add_turn(self, message: Message) -> None:
        key = _key(message)
        self._turns[key] += 1
        self._last = key, self._turns[key]
        self.messages.append(message)

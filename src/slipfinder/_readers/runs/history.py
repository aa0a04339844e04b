"""One conversation from a run's spans, which may repeat its history or hold only what is new."""

import json
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from slipfinder._readers.parts import flat, parsed, result_of
from slipfinder._readers.runs.messages import Message, aside, messages_of, messages_said, role_of
from slipfinder._readers.runs.spans import Span
from slipfinder._readers.runs.stores import Conversation, failed, requested, unread_in

_ENOUGH = 120  # characters to know a message by, since a store may cut the rest


def conversation_of(spans: Sequence[Span]) -> Conversation:
    by_id, history, doubts, tools = {span.id: span for span in spans}, _History(), [], None
    unread: list[str] = []
    # A framework's span around a model's call may hold nothing.
    spans = [s for s in spans if s.kind != "model" or s.asked or s.said or s.error]
    speaking = "model" if any(span.kind == "model" for span in spans) else "agent"
    # Two tracers may each have a span for one call, one inside the other.
    calls = {span.id for span in spans if span.kind == "model" and span.said} - {"None"}
    spans = [span for span in spans if span.kind != "model" or span.parent not in calls]
    for span in sorted(spans, key=lambda span: span.start):
        if span.kind == "tool":
            result = result_of({"name": span.name, "content": span.said, "error": span.error})
            history.results.append(Message("tool", [result]))
        elif span.kind == speaking:
            if _is_cut(span.asked) or _is_cut(span.said):
                doubts = ["A span's messages were cut short, so a part of the run may be missing."]
            request = _request(span)
            tools = tools or span.tools or request.tools
            history.hear(request.messages)
            history.say(_response(span), _agent(span, by_id))
            unread += _unread(span)
    replies = sum(span.kind == speaking for span in spans)
    messages = [*history.messages, *history.results, aside(unread)]
    return Conversation(messages, replies > 1, tools, doubts)


def _request(span: Span) -> Conversation:
    asked = None if _is_cut(span.asked) else parsed(span.asked)
    beside = asked if isinstance(asked, Mapping) else {}
    return requested({"system": span.system, **beside}, messages_said(asked, "user"))


def _response(span: Span) -> list[Message]:
    if not (given := parsed(span.said)):
        return []
    said = messages_said(given, "assistant")
    if not said or _is_one_field(said[0], given):  # structured output
        said = [{"role": "assistant", "content": flat(span.said)}]
    return messages_of(said)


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

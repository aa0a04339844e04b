"""A tape as a conversation. Each call is a turn, and its number is the turn's `index`."""

import json
from collections.abc import Iterator
from dataclasses import replace

from slipfinder._formats.conversation import Conversation, Message, aside
from slipfinder._formats.messages import message_of
from slipfinder._formats.requests import requested
from slipfinder._formats.wire.tape import Call, Tape


def conversation_on(tape: Tape) -> Conversation:
    chat, side_calls = Conversation(is_stored_run=True), _side_calls(tape)
    starts: dict[int, int] = {}  # for each call, the first of its conversation
    for number, call in enumerate(tape.calls):
        starts[number] = number if call.parent is None else starts[call.parent]
    firsts = sorted(set(starts.values()) - side_calls)
    names = {first: f"conversation {n}" for n, first in enumerate(firsts, 1)}
    for number, call in enumerate(tape.calls):
        if number in side_calls:
            chat.messages.append(aside("a side call, whose reply no other call was given"))
            continue
        name = names[starts[number]] if len(names) > 1 else ""
        chat.messages += _heard(tape, call)
        chat.messages.append(replace(call.reply.message, index=number, name=name, id="", raw=None))
    if firsts:
        settings = tape.settings(tape.calls[firsts[0]].request)
        chat.tools, chat.model = settings.get("tools"), str(settings.get("model") or "")
    return chat


def _heard(tape: Tape, call: Call) -> Iterator[Message]:
    """What the request brings anew. Replies in a first request are examples, and no turns."""
    if call.parent is not None:
        yield from (message_of(tape.item(number)) for number in tape.news(call.request))
        return
    history = list(map(tape.item, call.request.history))
    for message in requested(tape.settings(call.request), history).messages:
        if message.role == "agent":
            message = replace(message, role="system", name="assistant, earlier")
        yield replace(message, index=None)


def _side_calls(tape: Tape) -> set[int]:
    """Such as those for a title: they stand alone, offer no tool, and nothing reads their reply."""
    with_tools = {n for n, call in enumerate(tape.calls) if "tools" in call.request.settings}
    if not with_tools:
        return set()
    parents, last = {call.parent for call in tape.calls}, max(call.began for call in tape.calls)
    return {
        number
        for number, call in enumerate(tape.calls)
        if number not in with_tools | parents and call.parent is None and call.began != last
        if not _is_passed_on(tape, call)
    }


def _is_passed_on(tape: Tape, call: Call) -> bool:
    words = max(call.reply.message.spelled().splitlines() or [""], key=len).strip()
    return any(json.dumps(words)[1:-1] in item for item in tape.items)

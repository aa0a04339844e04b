"""Messages written out as OpenAI's chat messages, for whoever runs a conversation again."""

from collections.abc import Iterable

from slipfinder._files import Json
from slipfinder._formats.conversation import Message, Part


def as_chat(messages: Iterable[Message]) -> list[Json]:
    chat: list[Json] = []
    waiting: list[Json] = []  # the calls that have no result yet
    for message in messages:
        role = {"agent": "assistant", "tool": "user"}.get(message.role, message.role)
        own: Json = {"role": role, "content": message.text() or None}
        if thinking := message.text("thinking"):
            own["reasoning_content"] = thinking
        if calls := [
            _call(part, f"call_{len(chat)}_{n}") for n, part in enumerate(message.of_kind("call"))
        ]:
            own["tool_calls"] = calls
            waiting += calls
        if any((own["content"], thinking, calls)):
            _add(chat, own | ({"name": message.name} if message.name else {}), message)
        chat += (_result(part, waiting) for part in message.of_kind("result"))
    return chat


def _add(chat: list[Json], own: Json, message: Message) -> None:
    """The pieces of one turn become one message, since a result must follow its call's message."""
    last = chat[-1] if chat else {}
    if not (last.get("role") == own["role"] == "assistant" and (message.is_item or message.id)):
        chat.append(own)
        return
    for key in ("content", "reasoning_content"):
        if own.get(key):
            last[key] = "\n\n".join(filter(None, [last.get(key), own[key]]))
    if "tool_calls" in own:
        last["tool_calls"] = [*last.get("tool_calls", ()), *own["tool_calls"]]


def _call(part: Part, spare_id: str) -> Json:
    function = {"name": part.tool, "arguments": part.text or "{}"}
    return {"id": part.call_id or spare_id, "type": "function", "function": function}


def _result(part: Part, waiting: list[Json]) -> Json:
    """One that answers no call, as in ReAct, is said by the user."""
    by_id = (call for call in waiting if call["id"] == part.call_id)
    by_name = (call for call in waiting if part.tool in ("", call["function"]["name"]))
    if not (call := next(by_id, None) or next(by_name, None)):
        return {"role": "user", "content": f"Observation: {part.text}"}
    waiting.remove(call)
    return {"role": "tool", "tool_call_id": call["id"], "content": part.text}

"""Messages written out as OpenAI's chat messages, for whoever runs a conversation again."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from slipfinder._files import Json
from slipfinder._formats.conversation import Message, Part
from slipfinder._formats.format import holds
from slipfinder._formats.parts import flat

_ROLES = {"system", "developer", "user", "assistant", "tool"}
_PARTS = {"text", "image_url", "input_audio", "file", "refusal"}
_KEYS = ("role", "content", "name", "tool_calls", "tool_call_id", "refusal", "reasoning_content")


def as_chat(messages: Iterable[Message]) -> list[Json]:
    """A message that is in that form already stays as it is. No text is trimmed."""
    chat: list[Json] = []
    waiting: list[Json] = []  # the calls that have no result yet
    earlier: list[Json] = []  # those of earlier turns, which only a result with their id answers
    images: list[str] = []  # of results, which only a user's message can show
    for message in messages:
        if images and not message.of_kind("result"):
            chat.append({"role": "user", "content": list(map(_image, images))})
            images = []
        goes_on = bool(chat) and chat[-1]["role"] == "assistant" and message.role == "agent"
        if message.role == "agent" and not (goes_on or message.has_own_id):
            earlier += waiting
            waiting = []
        if _is_chat(message) and not (goes_on and (message.id or message.is_item)):
            chat.append({key: message.raw[key] for key in _KEYS if key in message.raw})
            waiting += message.raw.get("tool_calls") or ()
            continue
        for part in message.of_kind("result"):
            images += part.images
        if message.role == "agent":
            waiting += _add_words(chat, message)
        chat += (_result(part, waiting, earlier) for part in message.of_kind("result"))
        if message.role != "agent":  # a result has to follow its call at once
            waiting += _add_words(chat, message)
    return chat + ([{"role": "user", "content": list(map(_image, images))}] if images else [])


def _is_chat(message: Message) -> bool:
    """Whether the record has it as an OpenAI chat message, in the role that we give it."""
    raw: Any = message.raw
    if not holds(raw, "role") or raw["role"] not in _ROLES:
        return False
    content, calls = raw.get("content"), raw.get("tool_calls") or ()
    are_parts = isinstance(content, list) and all(
        isinstance(part, Mapping) and part.get("type") in _PARTS for part in content
    )
    is_call = [holds(call, "id") and holds(call.get("function"), "arguments") for call in calls]
    return (
        (isinstance(content, str) or are_parts or (content is None and bool(calls)))
        and all(is_call)
        and all(isinstance(call["function"]["arguments"], str) for call in calls)
        and (bool(calls) or not message.of_kind("call") or "<tool_call>" in str(content))
        and (raw["role"] == "assistant") == (message.role == "agent")
        and (raw["role"] != "tool" or "tool_call_id" in raw)
    )


def _add_words(chat: list[Json], message: Message) -> list[Json]:
    """Add all of a message but its results, and give its calls."""
    role = {"agent": "assistant", "tool": "user"}.get(message.role, message.role)
    own: Json = {"role": role, "content": _content(message)}
    if thinking := "\n\n".join(part.text for part in message.of_kind("thinking")):
        own["reasoning_content"] = thinking
    calls = [_call(part, f"call_{len(chat)}_{n}") for n, part in enumerate(message.of_kind("call"))]
    if calls:
        own["tool_calls"] = calls
    if own["content"] or thinking or calls:
        _add(chat, own | ({"name": message.name} if message.name else {}), message)
    return calls


def _content(message: Message) -> str | list[Json] | None:
    parts: list[Json] = []
    for part in message.parts:
        if part.kind == "text" and part.text:
            parts.append({"type": "text", "text": part.text})
        elif part.kind == "unread" and message.role != "agent":
            parts += map(_image, part.images)
    if any(part["type"] != "text" for part in parts):
        return parts
    return "\n\n".join(part["text"] for part in parts) or None


def _image(url: str) -> Json:
    return {"type": "image_url", "image_url": {"url": url}}


def _add(chat: list[Json], own: Json, message: Message) -> None:
    """The pieces of one turn become one message, since a result must follow its call's message."""
    last = chat[-1] if chat else {}
    if not (last.get("role") == own["role"] == "assistant" and (message.is_item or message.id)):
        chat.append(own)
        return
    for key in ("content", "reasoning_content"):
        if own.get(key):
            last[key] = "\n\n".join(filter(None, [flat(last.get(key)), own[key]]))
    if "tool_calls" in own:
        last["tool_calls"] = [*(last.get("tool_calls") or ()), *own["tool_calls"]]


def _call(part: Part, spare_id: str) -> Json:
    function = {"name": part.tool, "arguments": part.text or "{}"}
    return {"id": part.call_id or spare_id, "type": "function", "function": function}


def _result(part: Part, waiting: list[Json], earlier: list[Json]) -> Json:
    """One that answers no call, as in ReAct, is said by the user."""
    by_id = (call for call in chain(waiting, reversed(earlier)) if call["id"] == part.call_id)
    by_name = (call for call in waiting if part.tool in ("", call["function"]["name"]))
    if not (call := next(by_id, None) or next(by_name, None)):
        return {"role": "user", "content": f"Observation: {part.text}"}
    (waiting if call in waiting else earlier).remove(call)
    return {"role": "tool", "tool_call_id": call["id"], "content": part.text}

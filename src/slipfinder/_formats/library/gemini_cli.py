"""The Gemini CLI's sessions: one object, or a header and then a line for each message."""

from typing import Any

from slipfinder._formats.conversation import Conversation, Message, aside
from slipfinder._formats.format import Format, Scope, has, holds, session_of
from slipfinder._formats.messages import message_of

_IS_HEADER = has("sessionId", "projectHash")
_ROLES = {"gemini": "assistant", "user": "user"}  # any other type is the program's own notice


def _message(entry: Any, index: int) -> Message:
    if not holds(entry, "type", "content"):
        return message_of(entry, index)
    thoughts = entry.get("thoughts") or ()
    thinking = "\n\n".join(f"{each.get('subject')}: {each.get('description')}" for each in thoughts)
    calls = [
        {key: call.get(key) for key in ("id", "name", "args", "status")}
        | {"result": call.get("result") or call.get("resultDisplay")}
        for call in entry.get("toolCalls") or ()
    ]
    own = {"content": entry["content"], "thinking": thinking, "tool_calls": calls}
    return message_of({"role": _ROLES.get(entry["type"], "system"), **own}, index)


def _read(lines: list[Any]) -> list[Conversation]:
    """A message is written again whenever it grows, and `$rewindTo` takes it back with
    all after.
    """
    latest: dict[object, Message] = {}
    is_whole = holds(lines[0], "messages")
    for index, line in enumerate(lines[0]["messages"] if is_whole else lines):
        if holds(line, "$rewindTo") and line["$rewindTo"] in latest:
            while latest.popitem()[0] != line["$rewindTo"]:
                pass
            latest[index] = aside("the messages that a rewind took back")
        elif holds(line, "$set"):
            if "messages" in line["$set"]:
                latest = {each["id"]: _message(each, index) for each in line["$set"]["messages"]}
        elif not holds(line, "sessionId", "projectHash"):
            latest[line["id"] if holds(line, "id") else index] = _message(line, index)
    return [Conversation([*latest.values()], session_of(lines), is_stored_run=True)]


FORMATS = [
    Format(
        "gemini-cli",
        lambda line: _IS_HEADER(line) or (line.get("type") == "gemini" and "content" in line),
        _read,
        Scope.ENTRIES,
        opens=_IS_HEADER,
    )
]

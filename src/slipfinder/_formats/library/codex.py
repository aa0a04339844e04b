"""The Codex CLI: the rollouts of its sessions, and the events of `exec --json`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from slipfinder._formats.conversation import Conversation, Message, Part, aside
from slipfinder._formats.format import Format, Scope, holds
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import message_of
from slipfinder._formats.parts import as_json, flat, result_of
from slipfinder._formats.requests import failed

_OF_ROLLOUTS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_EVENT = re.compile(r"thread\.started|(?:turn|item)\.(?:started|updated|completed|failed)")
# Codex itself sends these in the user's name.
_SETUP = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")
_NO_ARGUMENT = {"id", "type", "status", "aggregated_output", "exit_code", "result", "error", "tool"}


def _of_rollout(line: Any, index: int) -> Message:
    """The items hold the whole conversation, and events only repeat them."""
    if not holds(line, "type", "payload") or line["type"] not in _OF_ROLLOUTS:
        return message_of(line, index)
    kind, payload = line["type"], line["payload"]
    if kind == "response_item":
        message = message_of(payload, index)
        if message.role == "user" and message.text().startswith(_SETUP):
            message.role = "system"
        return replace(message, is_item=message.role == "agent")
    told = either(payload, "base_instructions", "instructions") if kind == "session_meta" else None
    if told := payload.get("message") if kind == "compacted" else told:
        return Message("system", [Part("text", flat(told))], index=index)
    return aside(f"an entry of the kind '{kind}'")


def _rollout(lines: list[Any]) -> list[Conversation]:
    name = lines[0]["payload"].get("id", "") if lines[0].get("type") == "session_meta" else ""
    return [Conversation(list(map(_of_rollout, lines, count())), name, is_stored_run=True)]


def _of_event(event: Any, index: int) -> Message:
    kind = str(event.get("type")) if isinstance(event, Mapping) else ""
    if kind in ("error", "turn.failed"):
        return aside(failed(event.get("error") or event, "the rest of the run"))
    if not _EVENT.fullmatch(kind):
        return message_of(event, index)
    if kind == "turn.completed":  # whatever follows answers another prompt
        return Message("system", [Part("text", "(The turn ended.)")], index=index)
    if kind != "item.completed":
        return aside(f"an entry of the kind '{kind}'")
    item = event["item"]
    if item["type"] == "error":
        return Message("system", [Part("text", item["message"])], index=index)
    if "text" in item:
        parts = [Part("thinking" if item["type"] == "reasoning" else "text", item["text"])]
    else:
        arguments = {key: value for key, value in item.items() if key not in _NO_ARGUMENT}
        outcome = {key: item.get(key) for key in ("id", "status", "error")}
        output = either(item, "aggregated_output", "result", "status")
        call = Part("call", as_json(arguments), item.get("tool") or item["type"], item["id"])
        parts = [call, result_of(outcome | {"output": output})]
    return Message("agent", parts, is_item=True, index=index)


def _events(events: list[Any]) -> list[Conversation]:
    name = events[0].get("thread_id", "")
    return [Conversation(list(map(_of_event, events, count())), name, is_stored_run=True)]


FORMATS = [
    Format(
        "codex",
        lambda line: "payload" in line and str(line.get("type")) in _OF_ROLLOUTS,
        _rollout,
        Scope.ENTRIES,
        opens=lambda line: line.get("type") == "session_meta",
    ),
    Format(
        "codex-exec",
        lambda event: _EVENT.fullmatch(str(event.get("type"))),
        _events,
        Scope.ENTRIES,
        opens=lambda event: event.get("type") == "thread.started",
    ),
]

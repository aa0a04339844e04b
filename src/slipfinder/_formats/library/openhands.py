"""OpenHands: the actions and observations of its histories, and the events of its SDK."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from slipfinder._formats.conversation import Conversation, Message, Part, Record, Role, aside
from slipfinder._formats.format import Format, Scope, holds
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import message_of
from slipfinder._formats.parts import as_json, flat, parts_in, prose_in

_NO_ARGUMENT = ("thought", "is_input", "confirmation_state", "security_risk", "hidden", "blocking")
_BOOKKEEPING = (
    "recall",
    "change_agent_state",
    "agent_state_changed",
    "null",
    "condensation_request",
)


def _is_of_history(event: Record) -> bool:
    return "source" in event and (
        holds(event, "action", "args") or holds(event, "observation", "extras")
    )


def _of_history(event: Any, index: int) -> Message:
    """An observation's `source` is often the agent too, so only its keys tell."""
    if not (isinstance(event, Mapping) and _is_of_history(event)):
        return message_of(event, index)
    call = event.get("tool_call_metadata") or {}
    kind, call_id = either(event, "action", "observation"), str(call.get("tool_call_id") or "")
    if kind == "recall" and "observation" in event:  # what the model is told of its workspace
        text = "\n".join([event.get("content") or "", *prose_in(event["extras"])])
        return Message("system", [Part("text", text)], index=index)
    if kind in _BOOKKEEPING:
        return aside(f"an entry of the kind '{kind}'", raw=event)
    if "observation" in event:
        return Message(
            "tool", [Part("result", flat(event.get("content")), "", call_id)], index=index
        )
    arguments = event["args"]
    role: Role = (
        "system"
        if kind in ("system", "condensation")
        else "agent"
        if event["source"] == "agent"
        else "user"
    )
    if kind in ("system", "message"):
        return Message(role, [Part("text", arguments["content"])], index=index)
    own = {key: value for key, value in arguments.items() if key not in _NO_ARGUMENT and value}
    parts = [Part("call", as_json(own), call.get("function_name") or kind, call_id)]
    if arguments.get("thought"):
        parts.insert(0, Part("text", arguments["thought"]))
    turn = str((call.get("model_response") or {}).get("id") or "")  # which several calls share
    return Message(role, parts, id=turn, index=index, has_own_id=True)


def _history(events: list[Any]) -> list[Conversation]:
    given = (event["args"].get("tools") for event in events if holds(event, "action", "args"))
    messages = list(map(_of_history, events, count()))
    for message, event in zip(messages, events, strict=True):
        if isinstance(event, Mapping) and not message.listed:
            message.listed = event.get("message")  # a caption for the screen
    return [Conversation(messages, tools=next(filter(None, given), None), is_stored_run=True)]


def _is_of_sdk(event: Record) -> bool:
    is_stamped = holds(event, "kind", "id") and bool(event.keys() & {"source", "timestamp"})
    return is_stamped and str(event["kind"]).endswith("Event")


def _of_sdk(event: Any, index: int) -> Message:
    kind = event.get("kind") if isinstance(event, Mapping) else None
    if kind == "MessageEvent":
        message = message_of({"role": event.get("source"), **event["llm_message"]}, index)
        message.parts += parts_in(event.get("extended_content"))  # what its skills add to a prompt
        return message
    if kind == "SystemPromptEvent":
        return message_of({"role": "system", "content": event["system_prompt"]}, index)
    if kind == "ActionEvent":
        thinking = event.get("reasoning_content") or event.get("responses_reasoning_item")
        own = {"content": event.get("thought"), "reasoning": thinking}
        own["thinking_blocks"] = event.get("thinking_blocks")
        turn = {"role": "assistant", "id": event.get("llm_response_id"), **own}
        call = {"id": event.get("tool_call_id"), "name": event.get("tool_name")}
        call |= event.get("tool_call") or {"arguments": event.get("action")}
        return message_of(turn | {"tool_calls": [call]}, index)
    if kind and event.keys() & {"tool_call_id", "action_id"}:  # a result, an error or a rejection
        seen = either(event, "observation", "error", "rejection_reason")
        own = {"content": seen.get("content") or seen if isinstance(seen, Mapping) else seen}
        return message_of({"role": "tool", "tool_call_id": event.get("tool_call_id"), **own}, index)
    if kind == "ConversationStateUpdateEvent":
        return aside(f"an entry of the kind '{kind}'")
    return message_of({"type": kind, "event": event} if kind else event, index)


def _events(events: list[Any]) -> list[Conversation]:
    tools = next(
        (event["tools"] for event in events if holds(event, "system_prompt", "tools")), None
    )
    return [Conversation(list(map(_of_sdk, events, count())), tools=tools, is_stored_run=True)]


FORMATS = [
    Format("openhands", _is_of_history, _history, Scope.ENTRIES),
    Format("openhands-sdk", _is_of_sdk, _events, Scope.ENTRIES),
]

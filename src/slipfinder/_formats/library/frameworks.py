"""The histories of agent frameworks: pydantic-ai, AutoGen, smolagents, ADK and verifiers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from slipfinder._formats.conversation import Conversation, Message, Part, Record, aside, said
from slipfinder._formats.format import Format, Scope, holds
from slipfinder._formats.messages import are_messages, message_of, messages_of
from slipfinder._formats.parts import call_parts, flat, result_of


def _is_pydantic(message: Record) -> bool:
    return "parts" in message and str(message.get("kind")) in ("request", "response")


def _of_pydantic(raw: Record, index: int) -> Iterator[Message]:
    if raw["kind"] == "response":
        own = {"content": raw["parts"], "finish_reason": raw.get("finish_reason")}
        yield message_of({"role": "assistant", **own}, index)
        return
    for part in raw["parts"]:
        if part["part_kind"] == "retry-prompt":  # the framework's complaint about a call or a reply
            part = {**part, "part_kind": "tool-return", "is_error": True}
        role = "system" if part["part_kind"] == "system-prompt" else "user"
        yield message_of({"role": role, "content": [part]}, index)


def _pydantic(entries: list[Any]) -> list[Conversation]:
    """Every request repeats the instructions."""
    messages, told = list[Message](), None
    for index, raw in enumerate(entries):
        if not (isinstance(raw, Mapping) and _is_pydantic(raw)):
            messages.append(message_of(raw, index))
            continue
        if raw.get("instructions") not in (None, told):
            told = raw["instructions"]
            messages.append(Message("system", [Part("text", raw["instructions"])], index=index))
        messages += _of_pydantic(raw, index)
    return [Conversation(messages)]


def _is_autogen(message: Record) -> bool:
    is_typed = str(message.get("type")).endswith(("Message", "Event"))
    return is_typed and holds(message, "source", "content")


def _of_autogen(raw: Any, index: int) -> Message:
    if not (isinstance(raw, Mapping) and _is_autogen(raw)):
        return message_of(raw, index)
    kind, source = raw["type"], str(raw["source"])
    # The first two repeat what other messages hold.
    if kind in ("ToolCallSummaryMessage", "ModelClientStreamingChunkEvent", "SelectSpeakerEvent"):
        return aside(f"an entry of the kind '{kind}'", raw=raw)
    if kind == "ThoughtEvent":
        return Message("agent", [Part("text", raw["content"])], source, is_item=True, index=index)
    is_told = kind.endswith("Event") and kind not in ("ToolCallRequestEvent", "CodeGenerationEvent")
    is_user = source.lower() in ("user", "user_proxy", "userproxy") and not raw.get("models_usage")
    role = "tool" if is_told else "user" if is_user else "assistant"
    return message_of(
        {"role": role, "name": source if role == "assistant" else "", "content": raw["content"]},
        index,
    )


def _autogen(entries: list[Any]) -> list[Conversation]:
    return [Conversation(list(map(_of_autogen, entries, count())), is_stored_run=True)]


def _is_smolagents(step: Record) -> bool:
    return (
        holds(step, "task", "task_images")
        or holds(step, "step_number", "model_output")
        or holds(step, "plan", "model_output_message")
    )


def _of_smolagents(step: Any, index: int) -> Iterator[Message]:
    """Each step also repeats all the history, which is passed over."""
    if holds(step, "task"):
        yield Message("user", [Part("text", step["task"])], index=index)
    elif holds(step, "plan"):
        yield said(step["plan"], index=index)
    elif holds(step, "step_number"):
        text = flat(step.get("model_output"))
        calls = [part for call in step.get("tool_calls") or () for part in call_parts(call)]
        # A code agent's call only repeats the code that its text holds.
        calls = [
            call._replace(text="") if call.text and call.text in text else call for call in calls
        ]
        yield Message("agent", [Part("text", text), *calls], index=index)
        if step.get("observations") or step.get("error"):
            outcome = {"content": step.get("observations"), "error": step.get("error")}
            # One observation answers all the calls of its turn.
            results = [result_of(outcome)._replace(call_id=call.call_id) for call in calls]
            yield Message("tool", results or [result_of(outcome)], index=index)
    else:
        yield message_of(step, index)


def _smolagents(steps: list[Any]) -> list[Conversation]:
    asked = next(
        (
            s["model_input_messages"]
            for s in steps
            if holds(s, "step_number", "model_input_messages")
        ),
        None,
    )
    system = [message for message in messages_of(asked or ()) if message.role == "system"][:1]
    own = [message for index, step in enumerate(steps) for message in _of_smolagents(step, index)]
    return [Conversation([*system, *own], is_stored_run=True)]


def _is_adk(record: Record) -> bool:
    events = record.get("events")
    return isinstance(events, list) and bool(events) and all(holds(e, "author") for e in events)


def _adk(session: Record) -> list[Conversation]:
    """An event that is `partial` is a piece of a stream, which a later one gives whole."""
    messages = [
        aside("a piece of a stream", raw=event)
        if event.get("partial")
        else message_of(event["content"] | _author(event), index)
        for index, event in enumerate(session["events"])
        if event.get("content")
    ]
    return [Conversation(messages, is_stored_run=True)]


def _author(event: Record) -> dict[str, Any]:
    role = event["content"].get("role") or ("user" if event["author"] == "user" else "model")
    return {"role": role, "name": event["author"] if role == "model" else None}


def _is_verifiers(record: Record) -> bool:
    return are_messages(record.get("prompt")) and are_messages(record.get("completion"))


def _verifiers(record: Record) -> list[Conversation]:
    """Replies in the prompt are examples, and no turns."""
    prompt = [
        replace(each, role="system", name="assistant, earlier") if each.role == "agent" else each
        for each in map(message_of, record["prompt"])
    ]
    group = str(record["example_id"]) if "example_id" in record else ""
    messages = [*prompt, *messages_of(record["completion"])]
    return [
        Conversation(
            messages, group=group, tools=record.get("tool_defs") or record.get("oai_tools")
        )
    ]


FORMATS = [
    Format("adk", _is_adk, _adk),
    Format("verifiers", _is_verifiers, _verifiers),
    Format("pydantic-ai", _is_pydantic, _pydantic, Scope.ENTRIES),
    Format("autogen", _is_autogen, _autogen, Scope.ENTRIES),
    Format("smolagents", _is_smolagents, _smolagents, Scope.ENTRIES),
]

"""A list of messages in a record of anyone's layout, with the response that was logged
beside it.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.answers import answers_in
from slipfinder._formats.conversation import Conversation, Message, Record, Role, aside, error_text
from slipfinder._formats.format import Format, Scope
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import (
    are_messages,
    message_of,
    messages_of,
    messages_said,
    refuse_too_many,
    role_of,
)
from slipfinder._formats.parts import parsed
from slipfinder._formats.registry import marked_format

_USUAL = ("messages", "history")
# These hold a response, unless a user speaks in them.
_NOT_SEARCHED = ("steps", "choices", "candidates", "output", "outputs", "response", "events")
_DEEPEST = 3
_DECIDING = 3  # entries
_SYSTEM = ("system", "system_instruction", "systeminstruction", "systemInstruction", "instructions")
_TOOLS = ("tools", "functions", "toolconfig", "toolConfig")
_MARKS_A_RUN = {"trajectory_format", "trajectory"}  # SWE-agent's, whose calls are written as text
# By a word in its name, a member of a group chat that is no agent.
_NO_AGENTS: dict[str, Role] = {
    "terminal": "tool",
    "executor": "tool",
    "user": "user",
    "human": "user",
}


def conversation_in(record: Record) -> Conversation | None:
    """The conversation that a record holds, if any. `record` has its keys in lower case."""
    has_own_steps = record.get("steps") is not None and not _is_conversation(record["steps"])
    if has_own_steps or not (found := _holder(record)):
        return None
    holder, listed = found
    chat = requested(holder, listed)
    chat.is_stored_run |= bool(record.keys() & _MARKS_A_RUN)
    as_group_chat(chat.messages, record)
    is_aside = "solution" in record and listed is not record.get("messages")  # such as a review
    return None if is_aside and not (holder is record and chat.is_run) else chat


def format_of_entries(listed: Any) -> Format | None:
    """The format that a list's first entries have, if they have one of their own."""
    first = listed[:_DECIDING] if isinstance(listed, list) else ()
    return next(filter(None, (marked_format(each, Scope.ENTRIES) for each in first)), None)


def _is_conversation(value: Any) -> bool:
    return are_messages(value) or format_of_entries(value) is not None


def requested(request: Record, listed: list[Any]) -> Conversation:
    """A request's messages, with the instructions and the tools that it keeps beside them."""
    refuse_too_many(listed)
    config = request.get("config")  # where Gemini's SDK takes both
    if isinstance(config, Mapping) and "contents" in request:
        request = {**config, **request}
    if own := format_of_entries(listed):
        chat: Conversation = own.read(listed)[0]
    else:
        raw = enumerate(listed)
        chat = Conversation([message_of(each, n) for n, each in raw if not _defines_a_tool(each)])
    if system := either(request, *_SYSTEM):
        content = system.get("parts", system) if isinstance(system, Mapping) else system
        chat.messages.insert(0, message_of({"role": "system", "content": content}))
    defined = [raw["content"] for raw in listed if _defines_a_tool(raw)]
    chat.tools = either(request, *_TOOLS) or defined or chat.tools
    return chat


def _defines_a_tool(raw: Any) -> bool:
    """Langfuse lists a request's tools among its messages."""
    if not isinstance(raw, Mapping) or raw.get("role") != "tool" or "tool_call_id" in raw:
        return False
    content = parsed(raw.get("content"))
    if not isinstance(content, Mapping):
        return False
    return content.keys() == {"type", "function"} or content.keys() >= {"name", "input_schema"}


def with_answer(record: Record, chat: Conversation) -> Conversation:
    """The run with the response to its logged request, unless it already holds that."""
    answer, last = _answer(record), chat.messages[-1]
    listed = messages_said(answer, "assistant")
    if not listed and last.role != "agent":
        listed = messages_said(answers_in(record)[:1], "assistant")
    new = [replace(each, index=None) for each in messages_of(listed) if each.role == "agent"]
    left_out = unread_in(answer)
    if record.get("solution"):
        left_out.insert(0, "its 'solution'")
    is_lost = bool(answer and not (listed or left_out) and last.role != "agent")
    if record is not answer and isinstance(error := record.get("error"), Mapping):
        left_out.append(failed(error, "the rest of the run"))
    if new and (known := _among(chat.replies, new[-1])):
        known.ended = new[-1].ended if new[-1].is_cut_off else known.ended
        new = []
    elif answer in (part.text for part in last.of_kind("result")) or (
        last.role == "agent" and not isinstance(answer, Mapping)
    ):  # of a tool that ends the run
        new = []
    elif new and last.role == "agent":  # which is a prefill
        new[0].is_item = True
    if is_lost:
        new.append(aside("its last response, in which no message was found", kind="unread"))
    return replace(chat, messages=[*chat.messages, *new, aside(*left_out)])


def _answer(record: Record) -> Any:
    if record.keys() & {"choices", "candidates"} and marked_format(record, Scope.RESPONSE):
        return record
    answer = either(record, "response", "output", "outputs", "completion", "modeloutput")
    if answer is None and role_of(record.get("result")) == "agent":  # of Anthropic's batches
        return record["result"]
    return answer.get("body", answer) if isinstance(answer, Mapping) else answer


def _among(replies: list[Message], said: Message) -> Message | None:
    """The reply that `said` repeats. In Inspect it may be an earlier one, or have been edited."""
    by_id = (reply for reply in replies if said.id and reply.id == said.id)
    by_parts = (reply for reply in replies[-1:] if reply.parts == said.parts)
    return next(by_parts, None) or next(by_id, None)


def unread_in(response: Any) -> list[str]:
    if not isinstance(response, Mapping):
        return []
    unread = [failed(response["error"])] if response.get("error") else []
    choices = either(response, "choices", "candidates")
    if isinstance(choices, list) and len(choices) > 1:
        unread.append("the other choices of its response")
    return unread


def failed(error: Any, what: str = "its last request") -> str:
    return f"{what}, which failed: {error_text(error)}"


def _holder(record: Record) -> tuple[Record, list[Any]] | None:
    """The list of messages, under whatever key, and the object that holds it."""
    found = dict(_lists(record, "", _DEEPEST))
    usual = [path for path in found if path.rpartition(".")[2] in _USUAL]
    if usual:
        return found[max(usual, key=lambda path: (path in _USUAL, len(found[path][1])))]
    answered = [path for path in found if requested({}, found[path][1]).replies]
    if len(answered) > 1:
        raise SlipfinderError(
            f"'{answered[0]}' and '{answered[1]}' both hold a conversation; say which, as in "
            f"--field messages={answered[0]}"
        )
    return found[answered[0]] if answered else next(iter(found.values()), None)


def _lists(value: Record, path: str, levels: int) -> Iterator[tuple[str, tuple[Record, list[Any]]]]:
    for key, each in value.items():
        inner = each.get("messages") if key in _NOT_SEARCHED and isinstance(each, dict) else None
        if _is_conversation(inner):  # a graph's last state
            yield f"{path}{key}.messages", (each, each["messages"])
        elif key in _NOT_SEARCHED and not _is_whole(each):
            continue
        elif _is_conversation(each := parsed(each)):
            yield f"{path}{key}", (value, each)
        elif isinstance(each, Mapping) and levels > 1:
            yield from _lists(each, f"{path}{key}.", levels - 1)


def _is_whole(value: Any) -> bool:
    """Whether a list is a whole conversation, and not only a response."""
    return bool(format_of_entries(value)) or (are_messages(value) and "user" in map(role_of, value))


def as_group_chat(messages: list[Message], record: Record, is_known: bool = False) -> None:
    """Set the roles by the names. In a group chat, each member sees the others as users."""
    members = [message for message in messages if message.role in ("user", "agent")]
    names = {message.name for message in members}
    if is_known or (len(names) > 2 and not names & {"", "example_user"}):
        has_task = not either(record, "problem", "question") and members[0].role == "user"
        for message in members[1:] if has_task else members:
            if message.name:
                words = map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", message.name))
                message.role = next((_NO_AGENTS[w] for w in words if w in _NO_AGENTS), "agent")

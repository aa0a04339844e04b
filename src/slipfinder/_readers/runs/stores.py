"""Where each store keeps a conversation."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._readers.answers import answers_in
from slipfinder._readers.logprobs import either
from slipfinder._readers.parts import flat, parsed
from slipfinder._readers.runs import atif
from slipfinder._readers.runs.messages import (
    Message,
    Role,
    are_messages,
    aside,
    message_of,
    messages_of,
    messages_said,
    role_of,
)

Record = Mapping[str, Any]
GATHERED = "\0gathered"  # a key that no user's record has, for a Conversation made of spans
_USUAL = ("messages", "history")
# These hold a response, unless a user speaks in them.
_NOT_SEARCHED = ("steps", "choices", "candidates", "output", "outputs", "response", "events")
_DEEPEST = 3
_SYSTEM = ("system", "system_instruction", "systeminstruction", "systemInstruction", "instructions")
_TOOLS = ("tools", "functions", "toolconfig", "toolConfig")
# A record with one of these is a run, though no tool is called.
_MARKS_A_RUN = {"trajectory_format", "trajectory", "mistake_step", "step_labels"}
# By a word in its name, a member of a group chat that is no agent.
_NO_AGENTS: dict[str, Role] = {
    "terminal": "tool",
    "executor": "tool",
    "user": "user",
    "human": "user",
}


@dataclass
class Conversation:
    messages: list[Message]
    is_stored_run: bool = False
    tools: Any = None
    doubts: list[str] = field(default_factory=list)

    @property
    def replies(self) -> list[Message]:
        return [message for message in self.messages if message.role == "agent"]

    @property
    def is_run(self) -> bool:
        uses_tools = any(p.kind in ("call", "result") for m in self.messages for p in m.parts)
        speakers = {message.name for message in self.replies} - {""}
        return bool(self.replies) and (self.is_stored_run or uses_tools or len(speakers) > 1)

    @property
    def left_out(self) -> list[str]:
        counts = Counter(p.text for m in self.messages for p in m.of_kind("other"))
        return [what + f" ({times:,} times)" * (times > 1) for what, times in counts.items()]


def conversation_in(record: Record) -> Conversation | None:
    """`record` has its keys in lower case."""
    if isinstance(gathered := record.get(GATHERED), Conversation):
        return gathered
    if str(record.get("schema_version")).startswith("ATIF"):
        tools = (record.get("agent") or {}).get("tool_definitions")
        return Conversation(list(atif.messages_in(record)), True, tools)
    has_own_steps = record.get("steps") is not None and not are_messages(record["steps"])
    if has_own_steps or not (found := _holder(record)):
        return None
    holder, listed = found
    chat = requested(holder, listed)
    chat.is_stored_run = bool(record.keys() & _MARKS_A_RUN)
    _as_group_chat(chat.messages, record)
    _with_events(chat.messages, record)
    is_aside = "solution" in record and listed is not record.get("messages")  # such as a review
    return None if is_aside and not (holder is record and chat.is_run) else chat


def requested(request: Record, listed: list[Any]) -> Conversation:
    """A request's messages, with the instructions and the tools that it keeps beside them."""
    config = request.get("config")  # where Gemini's SDK takes both
    if isinstance(config, Mapping) and "contents" in request:
        request = {**config, **request}
    messages = [message_of(raw, n) for n, raw in enumerate(listed) if not _defines_a_tool(raw)]
    if system := either(request, *_SYSTEM):
        content = system.get("parts", system) if isinstance(system, Mapping) else system
        messages.insert(0, message_of({"role": "system", "content": content}, -1))
    defined = [raw["content"] for raw in listed if _defines_a_tool(raw)]
    return Conversation(messages, tools=either(request, *_TOOLS) or defined)


def _defines_a_tool(raw: Any) -> bool:
    """Langfuse lists a request's tools among its messages."""
    if not isinstance(raw, Mapping) or raw.get("role") != "tool" or "tool_call_id" in raw:
        return False
    content = parsed(raw.get("content"))
    if not isinstance(content, Mapping):
        return False
    return content.keys() == {"type", "function"} or content.keys() >= {"name", "input_schema"}


def with_answer(record: Record, conversation: Conversation) -> Conversation:
    """With the response to a logged request, unless the conversation already holds it."""
    answer, last, replies = _answer(record), conversation.messages[-1], conversation.replies
    listed = messages_said(answer, "assistant")
    if not listed and last.role != "agent":
        listed = messages_said(answers_in(record)[:1], "assistant")
    said = [each for each in messages_of(listed) if each.role == "agent"]
    unread = ["its 'solution'"] * bool(record.get("solution")) + unread_in(answer)
    if answer and not (listed or unread) and last.role != "agent":
        unread.append("its last response, in which no message was found")
    if record is not answer and isinstance(error := record.get("error"), Mapping):
        unread.append(failed(error, "the rest of the run"))
    if said and (known := _among(replies, said[-1])):
        known.is_cut_off |= said[-1].is_cut_off
        said = []
    elif last.role == "agent" and not isinstance(answer, Mapping):
        said = []
    elif said and last.role == "agent":  # which is a prefill
        said[0].is_item = True
    return replace(conversation, messages=[*conversation.messages, *said, aside(unread)])


def _answer(record: Record) -> Any:
    if "choices" in record or "candidates" in record:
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
    cause = error.get("message", error) if isinstance(error, Mapping) else error
    return f"{what}, which failed: {flat(cause)[:200]}"


def _holder(record: Record) -> tuple[Record, list[Any]] | None:
    """The list of messages, under whatever key, and the object that holds it."""
    found = dict(_lists(record, "", _DEEPEST))
    usual = [path for path in found if path.rpartition(".")[2] in _USUAL]
    if usual:
        return found[max(usual, key=lambda path: (path in _USUAL, len(found[path][1])))]
    answered = [path for path in found if Conversation(messages_of(found[path][1])).replies]
    if len(answered) > 1:
        raise SlipfinderError(
            f"'{answered[0]}' and '{answered[1]}' both hold a conversation; say which, as in "
            f"--field messages={answered[0]}"
        )
    return found[answered[0]] if answered else next(iter(found.values()), None)


def _lists(value: Record, path: str, levels: int) -> Iterator[tuple[str, tuple[Record, list[Any]]]]:
    for key, each in value.items():
        inner = each.get("messages") if key in _NOT_SEARCHED and isinstance(each, dict) else None
        if are_messages(inner):  # a graph's last state
            yield f"{path}{key}.messages", (each, each["messages"])
        elif key in _NOT_SEARCHED and not (are_messages(each) and "user" in map(role_of, each)):
            continue
        elif are_messages(each := parsed(each)):
            yield f"{path}{key}", (value, each)
        elif isinstance(each, Mapping) and levels > 1:
            yield from _lists(each, f"{path}{key}.", levels - 1)


def _as_group_chat(messages: list[Message], record: Record) -> None:
    """There each member sees the others as users, so only the names tell."""
    members = [message for message in messages if message.role in ("user", "agent")]
    names = {message.name for message in members}
    is_known = isinstance(record.get("system_prompt"), Mapping)  # Who&When's, one for each member
    if is_known or (len(names) > 2 and not names & {"", "example_user"}):
        has_task = not either(record, "problem", "question") and members[0].role == "user"
        for message in members[has_task:]:
            if message.name:
                words = map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", message.name))
                message.role = next((_NO_AGENTS[w] for w in words if w in _NO_AGENTS), "agent")


def _with_events(messages: list[Message], record: Record) -> None:
    """Inspect has an event for each model call, and keeps the logprobs there."""
    events = record["events"] if "epoch" in record and record.get("events") else ()
    outputs = (event.get("output") or {} for event in events if event.get("event") == "model")
    choices = (message_of(each) for output in outputs for each in output.get("choices") or ())
    tokens = {choice.id: choice.tokens for choice in choices if choice.id}
    for message in messages:
        message.tokens = message.tokens or tokens.get(message.id, [])
    if others := tokens.keys() - {message.id for message in messages}:
        what = "a reply that only its events hold, such as a subagent's or a scorer's"
        messages.insert(0, aside([what] * len(others), -1))

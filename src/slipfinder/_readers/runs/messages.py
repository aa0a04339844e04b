"""One message, whichever provider or framework wrote it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from slipfinder._readers.logprobs import either, from_choice
from slipfinder._readers.parts import (
    Kind,
    Part,
    call_of,
    flat,
    kind_of,
    parsed,
    parts_in,
    result_of,
)
from slipfinder._text.align import Logged

Role = Literal["agent", "user", "tool", "system"]
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("assistant", "ai", "model", "agent", "gpt", "aimessagechunk"), "agent"),
    **dict.fromkeys(("function_call", "tool_call"), "agent"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("tool", "function", "ipython", "observation", "environment"), "tool"),
    **dict.fromkeys(("system", "developer", "exit"), "system"),
}
# Any other role is an agent's name, unless it holds one of these.
_BY_A_WORD: dict[str, Role] = {"result": "tool", "response": "tool", "output": "tool"}
_BY_A_WORD |= {"user": "user", "customer": "user"}
_ENVELOPES = ("kwargs", "data", "message", "payload")
_CONTENTS = ("content", "parts", "contents", "message", "value")
_THINKING = ("reasoning_content", "reasoning", "thinking")
OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens", "model_length", "limit")
_ENDS = ("finish_reason", "finishreason", "stop_reason", "stopreason", "reason")
_ABOUT_THE_END = ("response_metadata", "incomplete_details")
_ASIDE = re.compile(r" \(.*\)$")  # as in "Orchestrator (thought)"


@dataclass
class Message:
    role: Role
    parts: list[Part]
    name: str = ""  # of its speaker
    id: str = ""
    is_item: bool = False  # a piece of a turn, as the Responses API has them
    tokens: list[Logged] = field(default_factory=list)
    index: int = 0  # in the list that it came from
    is_cut_off: bool = False

    def of_kind(self, kind: Kind) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    def text(self, kind: Kind = "text") -> str:
        return "\n\n".join(filter(None, (part.text.strip() for part in self.of_kind(kind))))


def aside(left_out: Iterable[str], index: int = 0) -> Message:
    """A message that only names what is left out, being in no step and no context."""
    return Message("system", [Part("other", what) for what in left_out], index=index)


def _is_cut_off(raw: Mapping[str, Any]) -> bool:
    """Whether a message, or the response that holds it, says that it ran out of tokens."""
    holders = [raw, *(raw[key] for key in _ABOUT_THE_END if isinstance(raw.get(key), Mapping))]
    ends = (each[key] for each in holders for key in each if str(key).lower() in _ENDS)
    return any(isinstance(end, str) and end.lower() in OUT_OF_TOKENS for end in ends)


def _unwrapped(raw: Mapping[str, Any]) -> Mapping[str, Any]:
    raw = {str(key).lower(): value for key, value in raw.items()}
    inner = next((raw[key] for key in _ENVELOPES if isinstance(raw.get(key), Mapping)), None)
    if inner is None or "role" in raw:
        return raw
    is_dumped = raw.get("lc") and isinstance(raw.get("id"), list)
    kind = raw["id"][-1].removesuffix("Message") if is_dumped else raw.get("type")
    helper = (raw.get("agentid") or "subagent") if raw.get("issidechain") else None
    return {"type": kind, "name": helper, "logprobs": raw.get("logprobs"), **inner}


def _role(message: Mapping[str, Any]) -> str | None:
    """As the message spells it."""
    if isinstance(message.get("role"), str):
        return str(message["role"]).strip()
    named = (str(message.get(key)) for key in ("type", "source", "from"))
    usual = "user" if "parts" in message else None  # Gemini's may be left out
    return next((name for name in named if name.lower() in _ROLES), usual)


def _is_item(message: Mapping[str, Any]) -> bool:
    return kind_of(message) in ("call", "result", "thinking") and "role" not in message


def role_of(raw: Any) -> Role | None:
    """None if it is no message."""
    if not isinstance(raw, Mapping):
        return None
    if _is_item(message := _unwrapped(raw)):
        return "tool" if kind_of(message) == "result" else "agent"
    if (role := _role(message)) and message.keys() & {*_CONTENTS, "tool_calls", "function_call"}:
        others = (known for word, known in _BY_A_WORD.items() if word in role.lower())
        return _ROLES.get(role.lower()) or next(others, "agent")
    return None


def are_messages(value: Any) -> bool:
    """Stores put notes of their own among them, so most will do."""
    if not isinstance(value, list) or not value or not isinstance(value[0], Mapping):
        return False
    return 2 * sum(role_of(each) is not None for each in value) > len(value)


def messages_of(listed: list[Any]) -> list[Message]:
    return [message_of(raw, index) for index, raw in enumerate(listed)]


def message_of(raw: Any, index: int = 0) -> Message:
    if (role := role_of(raw)) is None:
        kind = raw.get("type") if isinstance(raw, Mapping) else None
        what = f"an entry of the kind '{kind}'" if kind else "an entry that is no message"
        return aside([what], index)
    message = _unwrapped(raw)
    is_cut_off = _is_cut_off(raw) or _is_cut_off(message)
    if _is_item(message):
        return Message(role, [*parts_in(message)], is_item=True, index=index, is_cut_off=is_cut_off)
    spelled = str(_role(message))
    name = message.get("name") or (message.get("agent") if role == "agent" else None)
    name = name if spelled.lower() in _ROLES else _ASIDE.sub("", spelled)
    parts = list(_parts(message, role))
    logprobs = message.get("logprobs") or (message.get("response_metadata") or {}).get("logprobs")
    tokens = from_choice(logprobs) or [t for part in parts for t in from_choice(part.logprobs)]
    named = str(name or ""), str(message.get("id") or "")
    return Message(role, parts, *named, tokens=tokens, index=index, is_cut_off=is_cut_off)


def _parts(message: Mapping[str, Any], role: Role) -> Iterator[Part]:
    content = either(message, *_CONTENTS)
    own = list(parts_in(content))
    if role == "tool" and not any(part.kind == "result" for part in own):
        yield result_of({**message, "content": content})
        return
    if isinstance(content, Mapping) and "type" not in content and own[0].kind == "other":
        own = [Part("text", flat(content))]  # structured output, which a store has parsed
    message = {**(message.get("additional_kwargs") or {}), **message}
    yield from _beside_content(message)
    listed = parsed(message.get("tool_calls")) or [message.get("function_call")]
    calls = [
        call_of(call) for call in (*listed, *(message.get("invalid_tool_calls") or ())) if call
    ]
    # LangChain holds a call twice, and after a stream the one in the content has no arguments.
    tools = {call.tool for call in calls}
    yield from (part for part in own if part.kind != "call" or part.tool not in tools)
    yield from calls
    if isinstance(observation := message.get("observation"), Mapping):  # ATIF's
        yield from map(result_of, observation.get("results") or ())


def _beside_content(message: Mapping[str, Any]) -> Iterator[Part]:
    if isinstance(thinking := either(message, *_THINKING), str):
        yield Part("thinking", thinking)
    elif thinking and isinstance(thinking, Mapping):
        yield from parts_in({**thinking, "type": "reasoning"})
    audio = message.get("audio")
    transcript = audio.get("transcript") if isinstance(audio, Mapping) else None
    for text in (message.get("refusal"), transcript):
        if text and isinstance(text, str):
            yield Part("text", text)


def messages_said(value: Any, role: str) -> list[Any]:
    """The messages in a request or a response. Bare text is said in this role."""
    if not (value := parsed(value)):
        return []
    if role_of(value):
        return [value]
    if isinstance(value, list):
        return [message for each in value for message in messages_said(each, role)]
    if not isinstance(value, Mapping):
        return [{"role": role, "content": value}]
    if several := either(value, "choices", "candidates"):
        return messages_said(several[0], role)
    keys = ("messages", "contents", "generations", "output", "input", "message", "content")
    inner = either(value, *keys, "prompt", "prompts", "completion", "text", "response")
    if value.get("tool_calls") or (isinstance(inner, list) and inner is value.get("content")):
        return [{**value, "role": role}]
    said = messages_said(inner, role)
    return [{**each, "finish_reason": "length"} for each in said] if _is_cut_off(value) else said

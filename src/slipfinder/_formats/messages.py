"""One message, whichever provider or framework wrote it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import OUT_OF_TOKENS, Message, Part, Record, Role, aside
from slipfinder._formats.format import holds
from slipfinder._formats.logprobs import either, from_choice
from slipfinder._formats.parts import (
    as_json,
    call_parts,
    flat,
    is_call,
    kind_of_part,
    parsed,
    parts_in,
    prose_in,
    result_of,
    texts_of,
)
from slipfinder._trace.trace import MOST_STEPS

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("assistant", "ai", "model", "agent", "gpt", "aimessagechunk"), "agent"),
    **dict.fromkeys(("function_call", "tool_call", "tool-call"), "agent"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("tool", "function", "ipython", "observation", "environment"), "tool"),
    **dict.fromkeys(("toolresult", "tool_result", "tool-response", "tool_response"), "tool"),
    **dict.fromkeys(("system", "developer", "exit"), "system"),
}
_JUDGED_BY = 1000  # entries of a list
_ROLE_KEYS = ("type", "source", "from", "speaker", "sender", "author")
_ENVELOPES = ("kwargs", "data", "message", "payload")
_CONTENTS = ("content", "parts", "contents", "message", "value", "text", "prompt")
_THINKING = ("reasoning_content", "reasoning", "thinking", "thought")
_CALLS = ("tool_calls", "toolcalls", "function_call", "invalid_tool_calls", "toolinvocations")
_ENDS = ("finish_reason", "finishreason", "stop_reason", "stopreason", "reason")
_ABOUT_THE_END = ("response_metadata", "incomplete_details")
# Keys that say something about a message, and hold nothing that was said.
_ABOUT = re.compile(
    r"role|name|agent|type|model\w*|\w*metadata|\w*usage|\w*logprobs|annotations|citations|raw\w*"
    r"|provider\w*|metrics|extra|title|\w*kwargs|\w*chunks|\w*details|thinking_blocks|source"
)
_ASIDE = re.compile(r" \(.*\)$")  # as in "Orchestrator (thought)"


def _is_cut_off(raw: Record) -> bool:
    """Whether a message, or the response that holds it, says that it ran out of tokens."""
    holders = [raw, *(raw[key] for key in _ABOUT_THE_END if isinstance(raw.get(key), Mapping))]
    ends = (each[key] for each in holders for key in each if str(key).lower() in _ENDS)
    return any(isinstance(end, str) and end.lower() in OUT_OF_TOKENS for end in ends)


def _unwrapped(raw: Record) -> Record:
    """The message inside any envelope, with its keys in lower case."""
    raw = {str(key).lower(): value for key, value in raw.items()}
    if holds(raw.get("info"), "role"):  # OpenCode's
        return {key: raw["info"].get(key) for key in ("role", "id", "error")} | {
            "parts": raw.get("parts")
        }
    inner = next((raw[key] for key in _ENVELOPES if isinstance(raw.get(key), Mapping)), None)
    if inner is None or "role" in raw:
        return raw
    is_dumped = raw.get("lc") and isinstance(raw.get("id"), list)
    kind = raw["id"][-1].removesuffix("Message") if is_dumped else raw.get("type")
    is_helper = raw.get("issidechain") or raw.get("parent_tool_use_id")
    helper = (raw.get("agentid") or "subagent") if is_helper else None
    own = {str(key).lower(): value for key, value in inner.items()}
    return {"type": kind, "name": helper, "logprobs": raw.get("logprobs"), **own}


def _role(message: Record) -> str | None:
    """The role as the message spells it."""
    if isinstance(message.get("role"), str):
        return str(message["role"]).strip()
    named = (str(message.get(key)) for key in _ROLE_KEYS)
    usual = "user" if message.keys() == {"parts"} else None  # Gemini's may be left out
    return next((name for name in named if name.lower() in _ROLES), usual)


def _item_role(message: Record) -> Role | None:
    """The role of a call, a result or a thought that stands among the messages by itself."""
    if _role(message) not in (None, "function_call", "tool_call") or "role" in message:
        return None
    kind = None if "from" in message else kind_of_part(message)
    if kind == "result":
        return "tool"
    return "agent" if kind in ("call", "thinking") else None


def role_of(raw: Any) -> Role | None:
    """Whose message this is. None if it is no message."""
    if not isinstance(raw, Mapping):
        return None
    if role := _item_role(message := _unwrapped(raw)):
        return role
    if (spelled := _role(message)) and message.keys() & {*_CONTENTS, *_CALLS}:
        return _ROLES.get(_ASIDE.sub("", spelled[:200]).lower(), "agent")  # any other is a name
    return None


def are_messages(value: Any) -> bool:
    """Stores put notes of their own among the messages, so it is enough that most are."""
    if not isinstance(value, list) or not value or not isinstance(value[0], Mapping):
        return False
    sample = value[:_JUDGED_BY]
    return 2 * sum(role_of(each) is not None for each in sample) > len(sample)


def refuse_too_many(listed: Sequence[Any]) -> None:
    """Before any is read, so that the refusal is quick."""
    roles = (either(each, "role", *_ROLE_KEYS) for each in listed if isinstance(each, dict))
    turns = sum(role in ("assistant", "ai", "model", "agent", "gpt") for role in roles)
    if turns > MOST_STEPS:
        raise SlipfinderError(f"it has {turns:,} turns of an agent; give 1 to {MOST_STEPS:,}")


def messages_of(listed: Iterable[Any]) -> list[Message]:
    return [message_of(raw, index) for index, raw in enumerate(listed)]


def message_of(raw: Any, index: int | None = None) -> Message:
    if isinstance(raw, SlipfinderError):
        return aside("a line that could not be read", kind="unread")
    if _is_only_text(raw):  # as most are, and every chunk of a stream
        return Message(_ROLES[raw["role"]], [*parts_in(raw["content"])], index=index, raw=raw)
    if (role := role_of(raw)) is None:
        kind = raw.get("type") if isinstance(raw, Mapping) else None
        what = f"an entry of the kind '{kind}'" if kind else "an entry that is no message"
        return aside(what, kind="unread" if prose_in(raw) else "aside", raw=raw)
    message = _unwrapped(raw)
    ended = "length" if _is_cut_off(raw) or _is_cut_off(message) else "stop"
    if _item_role(message):
        return Message(role, [*parts_in(message)], is_item=True, index=index, ended=ended)
    spelled = str(_role(message))
    name = message.get("name") or (message.get("agent") if role == "agent" else None)
    name = name if spelled.lower() in _ROLES else _ASIDE.sub("", spelled)
    parts = list(_parts(message, role))
    logprobs = message.get("logprobs") or (message.get("response_metadata") or {}).get("logprobs")
    tokens = from_choice(logprobs) or [t for part in parts for t in from_choice(part.logprobs)]
    named = str(name or ""), str(message.get("id") or "")
    parts += _unread(message, parts)
    return Message(role, parts, *named, tokens=tokens, index=index, ended=ended, raw=raw)


def _is_only_text(raw: Any) -> bool:
    if not isinstance(raw, dict) or not isinstance(raw.get("content"), str):
        return False
    keys = {key for key, value in raw.items() if value is not None}
    return keys == {"role", "content"} and raw["role"] in ("system", "user", "assistant")


def _parts(message: Record, role: Role) -> Iterator[Part]:
    content = either(message, *_CONTENTS)
    own = list(parts_in(content))
    if role == "tool" and not any(part.kind == "result" for part in own):
        yield result_of({**message, "content": content})
        return
    if (
        isinstance(content, Mapping)
        and "type" not in content
        and own[0].kind in ("unread", "aside")
    ):
        own = [Part("text", flat(content))]  # structured output, which a store has parsed
    if _role(message) in ("function_call", "tool_call") and holds(parsed(content), "name"):
        own = call_parts(parsed(content))
    message = {**(message.get("additional_kwargs") or {}), **message}
    yield from _beside_content(message)
    calls = [part for call in _calls(message) for part in call_parts(call)]
    # LangChain holds a call twice, and after a stream the one in the content has no arguments.
    tools = {call.tool for call in calls}
    yield from (
        part for part in own if part.kind not in ("call", "result") or part.tool not in tools
    )
    yield from calls
    if isinstance(observation := message.get("observation"), Mapping):  # ATIF's
        yield from map(result_of, observation.get("results") or ())


def _calls(message: Record) -> list[Record]:
    """The calls beside a message's content: under the usual keys, or else under any."""

    def listed(key: str) -> list[Record]:
        value = parsed(message.get(key))
        calls = map(parsed, value if isinstance(value, list) else [value])
        return [call for call in calls if call and isinstance(call, Mapping)]

    usual = [*(listed("tool_calls") or listed("function_call")), *listed("invalid_tool_calls")]
    others = (key for key in message if key not in _CONTENTS and not _ABOUT.fullmatch(key))
    return usual or [each for key in others for each in listed(key) if is_call(each)]


def _beside_content(message: Record) -> Iterator[Part]:
    thinking = either(message, *_THINKING)
    if thinking and isinstance(thinking, Mapping):
        yield from parts_in({**thinking, "type": "reasoning"})
    elif thinking and isinstance(thinking, str | list):
        yield Part("thinking", flat(thinking))
    else:  # LiteLLM and OpenRouter keep it in blocks, which usually repeat the above
        blocks = message.get("thinking_blocks") or message.get("reasoning_details") or ()
        yield from parts_in([{**b, "type": "reasoning"} for b in blocks if isinstance(b, Mapping)])
    audio = message.get("audio")
    transcript = audio.get("transcript") if isinstance(audio, Mapping) else None
    for text in (message.get("refusal"), transcript):
        if text and isinstance(text, str):
            yield Part("text", text)


def _unread(message: Record, parts: list[Part]) -> list[Part]:
    """Name each key that holds words which no part has, so that none is lost in silence."""
    read = next((key for key in _CONTENTS if message.get(key) is not None), None)
    others = (
        k for k in message if k not in (read, *_CALLS, "observation") and not _ABOUT.fullmatch(k)
    )
    words = {key: texts for key in others if (texts := prose_in(message[key]))}
    held = "\n".join(part.text for part in parts) if words else ""
    lost = (key for key, texts in words.items() if not any(_is_in(text, held) for text in texts))
    return [Part("unread", f"a message's '{key}'") for key in lost]


def _is_in(text: str, held: str) -> bool:
    return text.strip() in held or as_json([text])[2:-2] in held


def messages_said(value: Any, role: str) -> list[Any]:
    """The raw messages in a request or a response. Bare text is said in this role."""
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
    found = messages_said(inner, role)
    return [{**each, "finish_reason": "length"} for each in found] if _is_cut_off(value) else found


def question_in(asked: Any) -> str:
    """The text of a prompt, or of the last thing that a user says in a list of messages."""
    if are_messages(listed := parsed(asked)):
        turns = [message for message in messages_of(listed) if message.role == "user"]
        return turns[-1].text() if turns else ""
    return "" if isinstance(asked, list) else "\n".join(texts_of(asked))

"""Calls, results and thinking that are written into a message's text: in tags, or as in ReAct."""

import re
from collections.abc import Mapping
from dataclasses import replace

from slipfinder._formats.conversation import Conversation, Message, Part
from slipfinder._formats.parts import call_parts, is_call, parsed
from slipfinder._trace.thinking import THINKING_END, THINKING_START

_TAGGED = re.compile(r"<(tool_call|tool_response)>\s*(.*?)\s*(?:</\1>|\Z)", re.DOTALL)
_NAMED_IN_XML = re.compile(r"<function=([\w.-]+)>|([\w.-]+)\s*(?:<arg_key>|$)")  # Qwen's, GLM's
_LINE = r"^[ \t*]*({})(?: \d+)?[*]*:[* ]*"
_REACT = re.compile(_LINE.format("Question|Thought|Action|Observation|Final Answer"), re.MULTILINE)
_ACTION = re.compile(_LINE.format("Action") + r"\s*([\w.-]*)", re.MULTILINE)
_OBSERVATION = re.compile(_LINE.format("Observation"), re.MULTILINE)


def with_written_calls(chat: Conversation) -> Conversation:
    """The conversation with those as parts. A lone reply is left whole, unless a result follows."""
    # Where results have messages of their own, one inside an agent's text is its own invention.
    others = (_tagged(each, False) for each in chat.messages if each.role != "agent")
    is_inline = not any(each.of_kind("result") for each in others)
    tagged = [_tagged(message, is_inline) for message in chat.messages]
    messages = [
        each for message in tagged for each in (_react(message) if is_inline else [message])
    ]
    acts = any(_ACTION.search(reply.text()) for reply in chat.replies)
    if acts:
        messages = list(map(_observed, messages))
    found = replace(chat, messages=messages)
    return replace(found, messages=list(map(_by_channel, messages))) if found.is_run else chat


def tools_named(text: str) -> list[str]:
    """The tools that ReAct's Action lines call."""
    return [action[2] for action in _ACTION.finditer(text) if action[2]]


def _tagged(message: Message, is_inline: bool) -> Message:
    """Make parts of a message's tags. A prompt that shows them merely explains them."""
    of_agent = ("tool_call", "tool_response") if is_inline else ("tool_call",)
    tags = {"agent": of_agent, "system": ()}.get(message.role, ("tool_response",))
    parts = []
    for part in message.parts:
        found = (
            [tag for tag in _TAGGED.finditer(part.text) if tag[1] in tags]
            if part.kind == "text"
            else []
        )
        if message.role == "user" and found and part.text[: found[0].start()].strip():
            found = []
        at = 0
        for tag in found:
            parts += [Part("text", part.text[at : tag.start()]), _in_tags(tag[1], tag[2])]
            at = tag.end()
        parts.append(part._replace(text=part.text[at:]))
    kept = [part for part in parts if part.kind != "text" or part.text.strip()]
    return replace(message, parts=kept)


def _in_tags(tag: str, text: str) -> Part:
    if tag == "tool_response":
        return Part("result", text)
    if isinstance(call := parsed(text), Mapping) and is_call(call):
        return call_parts(call)[0]
    named = _NAMED_IN_XML.match(text)
    return Part("call", text, named[1] or named[2] if named else "")


def _react(message: Message) -> list[Message]:
    """An agent's text that holds its own observations, cut at each."""
    text = message.spelled()
    if message.role != "agent" or not (_ACTION.search(text) and _OBSERVATION.search(text)):
        return [message]
    marks, message = list(_REACT.finditer(text)), replace(message, raw=None)
    opening = "user" if marks[0][1] == "Question" else "agent"
    others = [part for part in message.parts if part.kind != "text"]
    cut = [replace(message, parts=[*others, Part("text", text[: marks[0].start()])], tokens=[])]
    cut[0].role = "system" if opening == "user" else "agent"
    for mark, end in zip(marks, [*(each.start() for each in marks[1:]), len(text)], strict=True):
        body = text[mark.end() : end]
        if mark[1] == "Observation":
            cut.append(Message("tool", [Part("result", body.strip())], index=message.index))
        elif mark[1] == "Question":
            cut.append(Message("user", [Part("text", body)], index=message.index))
        elif cut[-1].role == "agent":
            *before, last = cut[-1].parts
            cut[-1].parts = [*before, Part("text", last.text + text[mark.start() : end])]
        else:
            cut.append(
                replace(message, parts=[Part("text", text[mark.start() : end])], id="", tokens=[])
            )
    return cut


def _observed(message: Message) -> Message:
    """A user's message that is an observation, as a result."""
    if message.role != "user" or not (mark := _OBSERVATION.match(text := message.text())):
        return message
    others = [part for part in message.parts if part.kind != "text"]
    return replace(message, parts=[Part("result", text[mark.end() :].strip()), *others])


def _by_channel(message: Message) -> Message:
    """Make a part of its own of the thinking that channel tokens mark."""
    text = message.spelled()
    start = THINKING_START.match(text) if message.role == "agent" else None
    if not (start and "channel" in start[0] and (end := THINKING_END.search(text))):
        return message
    own = [Part("thinking", text[start.end() : end.start()]), Part("text", text[end.end() :])]
    return replace(message, parts=[*own, *(part for part in message.parts if part.kind != "text")])

"""Records that bear no maker's marks: our own plain formats, and layouts of the user's own."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._formats.answers import answers_in
from slipfinder._formats.conversation import Conversation, Record, refuse_if_failed, said
from slipfinder._formats.fields import with_own_keys
from slipfinder._formats.format import Format, Scope, holds, session_of
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import question_in, role_of
from slipfinder._formats.plain import lower_keys, of_confidences, of_texts
from slipfinder._formats.registry import marked_format
from slipfinder._formats.requests import (
    as_group_chat,
    conversation_in,
    failed,
    requested,
    with_answer,
)

_OF_A_RESPONSE = {"id", "object", "created", "model", "choices", "usage", "system_fingerprint"}
_HOLDS_A_RESPONSE = ("response", "output", "outputs", "modeloutput")
_ASKED = ("messages", "contents", "input", "prompt", "inputs", "question")


def _confidences(record: Record) -> list[Conversation]:
    return [Conversation(trace=of_confidences(lower_keys(record)))]


def _inner_response(record: Record) -> Any:
    inner = either(lower_keys(record), *_HOLDS_A_RESPONSE)
    return inner["body"] if holds(inner, "body") and isinstance(inner["body"], Mapping) else inner


def _logged(record: Record) -> list[Conversation]:
    """A response inside a record of the user's own, whose id goes before the response's."""
    inner = _inner_response(record)
    if not (own := marked_format(inner, Scope.RESPONSE)):
        raise SlipfinderError("it holds no model's response")
    name = either(lower_keys(record), "id", "request_id", "recordid", "key")
    found = (with_own_keys(each, lower_keys(inner)) for each in own.read(inner))
    return [each if name is None else replace(each, id=str(name)) for each in found]


def with_request(value: Record, read: Callable[[Record], list[Conversation]]) -> list[Conversation]:
    """Read a response, with the request that was logged beside it, if any."""
    record = lower_keys(value)
    request = either(record, "request", "modelinput", "responses_create_params")
    request = request if isinstance(request, Mapping) else record
    chat = conversation_in(record) if record.keys() - _OF_A_RESPONSE else None
    if chat and chat.is_run:
        return [with_answer(record, chat)]
    asked = either(request, *_ASKED)
    before, prefill = chat.messages if chat else [], ""
    if before and before[-1].role == "agent":
        *before, last = before
        prefill = last.spelled()
    about: Json = {"prefill": prefill, "echo": asked if isinstance(asked, str) else ""}
    if not chat:
        about["problem"] = question_in(asked)
    return [replace(each, messages=[*before, *each.messages], **about) for each in read(value)]


def _messages(value: Record) -> list[Conversation]:
    record = lower_keys(value)
    if not (chat := conversation_in(record)):
        raise SlipfinderError("it holds no list of messages")
    chat.is_stored_run |= bool(chat.tools) and not answers_in(record)
    if chat.is_run:
        return [with_answer(record, chat)]
    if not (answers := answers_in(record)):
        if not chat.replies and record.get("error"):
            chat.notes.append(failed(record["error"]))
        return [chat]
    # The conversation is then only what the model was asked, and maybe its answer again.
    asked = chat.messages[:-1] if chat.messages[-1].role == "agent" else chat.messages
    return [
        replace(chat, messages=[*asked, said(text)], sample=n) for n, text in enumerate(answers)
    ]


def _text(value: Record) -> list[Conversation]:
    """The model's answer goes before a reference `solution` beside it."""
    record = lower_keys(value)
    if holds(record, "steps", "logprobs"):
        raise SlipfinderError(
            "give each step's probability under 'confidences': exp() of its logprob"
        )
    if record.get("steps") is not None:
        return [Conversation(trace=of_texts(record["steps"]))]
    texts: list[Any] = answers_in(record) or [record.get("solution")]
    if not isinstance(texts[0], str):
        raise SlipfinderError("give 'steps' as a list of texts, or 'solution' as one text")
    return [Conversation([said(text)], sample=number) for number, text in enumerate(texts)]


def _has_text(value: Record) -> bool:
    record = lower_keys(value)
    return bool(record.keys() & {"steps", "solution"} or answers_in(record))


# The first that matches is used, since one record can hold a request, a response and a text.
GENERAL_FORMATS = [
    Format("confidences", lambda record: "confidences" in lower_keys(record), _confidences),
    Format(
        "logged",
        lambda r: marked_format(_inner_response(r), Scope.RESPONSE),
        _logged,
        Scope.RESPONSE,
    ),
    Format("messages", lambda record: conversation_in(lower_keys(record)), _messages),
    Format("text", _has_text, _text),
]


def _message_lines(lines: list[Any]) -> list[Conversation]:
    chat = replace(requested({}, lines), id=session_of(lines))
    as_group_chat(chat.messages, {})
    return [chat]


MESSAGE_LINES = Format("message-lines", role_of, _message_lines, Scope.ENTRIES)


def streamed_pieces(record: Any) -> list[Conversation] | None:
    """The responses in one chunk of a stream. None if it is no model's."""
    if own := marked_format(record, Scope.RESPONSE):
        return own.read(record)
    if isinstance(record, Mapping):
        refuse_if_failed(record)
    return None

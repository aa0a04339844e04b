"""OpenAI's chat, completions, Responses API and batches, and the servers that copy them."""

from collections.abc import Mapping
from dataclasses import replace

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import (
    Conversation,
    Message,
    Part,
    Piece,
    Record,
    ending,
    error_text,
    refuse_if_failed,
    response,
    said,
)
from slipfinder._formats.format import Format, Scope, holds
from slipfinder._formats.logprobs import either, from_choice, from_entries
from slipfinder._formats.messages import message_of, messages_of, role_of
from slipfinder._formats.parts import parts_in
from slipfinder._formats.registry import marked_format

_DELTAS = "response deltas"  # which name no response
_ASK_CHAT = "request logprobs=true and top_logprobs=5"
_ASK_COMPLETIONS = "request logprobs=5"
ASK_OLLAMA = 'use /api/chat or /v1/chat/completions, with "logprobs": true and "top_logprobs": 5'
_ASK_RESPONSES = 'request include=["message.output_text.logprobs"] and top_logprobs=5'
_MOST_IN_A_CHUNK = 8  # tokens
_OF_A_CHOICE = {"message", "delta", "finish_reason", "logprobs", "content_filter_results"}


def _has_choices(record: Record) -> bool:
    """A question's `choices` are texts, or have nothing but a text and a label."""
    choices = record.get("choices")
    if record.keys() == {"choices"}:
        return True
    if "choices" in record and not choices:
        return bool(record.keys() & {"usage", "object", "prompt_filter_results"})
    return isinstance(choices, list) and all(
        isinstance(each, Mapping) and (each.keys() & _OF_A_CHOICE or "object" in record)
        for each in choices
    )


def chat_choices(record: Record) -> list[Conversation]:
    refuse_if_failed(record)
    if not record["choices"] and not record.keys() & {"usage", "prompt_filter_results"}:
        raise SlipfinderError("it has no choices")
    return [_choice(record, each, number) for number, each in enumerate(record["choices"] or ())]


def _choice(record: Record, choice: Record, number: int) -> Conversation:
    given, logprobs = either(choice, "message", "delta"), choice.get("logprobs")
    usage = record.get("usage") or {}
    ask = _ASK_COMPLETIONS if given is None else _ASK_CHAT
    raw = {"content": choice.get("text")} if given is None else given
    reply = message_of({"content": None, **raw, "role": "assistant", "refusal": None})
    if isinstance(logprobs, int | float):  # Together's streams
        tops = [choice.get("top_logprobs")]
        logprobs = {"tokens": [reply.spelled()], "token_logprobs": [logprobs], "top_logprobs": tops}
    reply.tokens, reply.refusal = from_choice(logprobs), raw.get("refusal") or ""
    if isinstance(logprobs, Mapping):
        reply.thinking_tokens = from_entries(logprobs.get("reasoning_content"))
    details = usage.get("completion_tokens_details") or {}
    reply.hides_thinking = bool(details.get("reasoning_tokens"))
    # A legacy stream's chunks look like whole responses that lack a reason to end.
    is_short = not usage or len(reply.tokens) <= _MOST_IN_A_CHUNK
    is_chunk = "delta" in choice or (given is None and "finish_reason" in choice and is_short)
    reply.ended = ending(choice.get("finish_reason")) or (None if is_chunk else "stop")
    sample = int(choice.get("index") or (0 if is_chunk else number))
    ask = ASK_OLLAMA if record.get("system_fingerprint") == "fp_ollama" else ask
    return response(record, ask, reply, sample, is_chunk=is_chunk)


def _langchain_message(record: Record) -> Record:
    """The message itself, out of either of LangChain's two wrappings."""
    inner = (
        either(record, "kwargs", "data") if record.get("lc") or record.get("type") == "ai" else None
    )
    return inner if isinstance(inner, Mapping) else record


def _is_langchain(record: Record) -> bool:
    message = _langchain_message(record)
    return holds(message, "content", "response_metadata") and role_of(record) in ("agent", None)


def _langchain(record: Record) -> list[Conversation]:
    record = _langchain_message(record)
    about, is_chunk = record["response_metadata"], record.get("type") == "AIMessageChunk"
    message = {**record, "tool_calls": either(record, "tool_calls", "tool_call_chunks")}
    choice = {**about, "delta" if is_chunk else "message": message}
    return [_choice({**about, "id": record.get("id")}, choice, 0)]


def _is_response(record: Record) -> bool:
    items = record.get("output")
    if not isinstance(items, list) or "startTime" in record or record.get("type") == "GENERATION":
        return False
    is_of_a_model = (holds(item, "type") and role_of(item) == "agent" for item in items)
    return record.get("object") == "response" or (bool(items) and all(is_of_a_model))


def _response(record: Record) -> list[Conversation]:
    reason = (record.get("incomplete_details") or {}).get("reason")
    status = record.get("status") or "completed"
    reply = Message(
        "agent", [], ended=ending(reason or ("stop" if status == "completed" else status))
    )
    details = (record.get("usage") or {}).get("output_tokens_details") or {}
    reply.hides_thinking = bool(details.get("reasoning_tokens"))
    if "tool" in map(role_of, record["output"]):  # a whole run, as NeMo Gym stores it
        return [
            replace(response(record, "", reply), messages=messages_of(record["output"]), piece=None)
        ]
    for item in record["output"]:
        if item.get("type") == "message":
            for part in item["content"]:
                reply.refusal += part.get("refusal") or ""
                reply.parts.append(Part("text", part.get("text") or ""))
                reply.tokens += from_entries(part.get("logprobs"))
        elif item.get("type") == "reasoning":
            reply.parts += parts_in(item.get("content") or [])
            if item.get("summary"):
                reply.parts.append(Part("aside", "the summary of its thinking"))
        else:
            reply.parts += parts_in(item)
    chat = response(record, _ASK_RESPONSES, reply)
    if any(item.get("generation_log_probs") for item in record["output"]):
        chat.lacks = "its logprobs come only with token ids, and not with their texts"
    return [chat]


def _whole_response(record: Record) -> list[Conversation]:
    refuse_if_failed(record)
    return _response(record)


def _response_event(record: Record) -> list[Conversation]:
    """Deltas carry the logprobs, and the closing event may or may not repeat them."""
    if record["type"] == "response.output_text.delta":
        delta = said(record["delta"], tokens=from_entries(record.get("logprobs")), ended=None)
        return [response({}, _ASK_RESPONSES, delta, stream=_DELTAS)]
    if record["type"] not in ("response.completed", "response.incomplete", "response.failed"):
        return []
    (whole,) = _response({"output": [], **record["response"]})
    if failure := record["response"].get("error"):
        whole.messages[-1].ended = f"a failure: {error_text(failure)}"
    return [replace(whole, piece=Piece(closes=_DELTAS))]


def _is_batch_row(record: Record) -> bool:
    answer = record.get("response")
    is_answered = isinstance(answer, Mapping) and bool(answer.keys() & {"body", "status_code"})
    return holds(record, "custom_id", "response") and (is_answered or answer is None)


def _batch_row(record: Record) -> list[Conversation]:
    answer, request = record["response"] or {}, f"request {record['custom_id']}"
    refuse_if_failed(record, request)
    if (status := answer.get("status_code", 200)) != 200 or not answer.get("body"):
        cause = error_text((answer.get("body") or {}).get("error"))
        raise SlipfinderError(f"{request} failed with status {status}: {cause}")
    if not (inner := marked_format(answer["body"], Scope.RESPONSE)):
        raise SlipfinderError(f"{request} holds no model's response")
    return [replace(each, id=str(record["custom_id"])) for each in inner.read(answer["body"])]


FORMATS = [
    Format("openai", _has_choices, chat_choices, Scope.RESPONSE),
    Format("openai-responses", _is_response, _whole_response, Scope.RESPONSE),
    Format(
        "openai-events",
        lambda r: str(r.get("type")).startswith("response."),
        _response_event,
        Scope.RESPONSE,
    ),
    Format("openai-batch", _is_batch_row, _batch_row, Scope.RESPONSE),
    Format("langchain", _is_langchain, _langchain, Scope.RESPONSE),
]

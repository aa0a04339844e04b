"""Each provider's response, or piece of a stream, as replies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._readers.logprobs import either, from_choice, from_entries, from_gemini
from slipfinder._text.align import Logged

Record = Mapping[str, Any]
DELTAS = "\0"  # the id under which the Responses API's deltas gather, since they name no response
_ASK_CHAT = "request logprobs=true and top_logprobs=5"
_ASK_COMPLETIONS = "request logprobs=5"
_ASK_OLLAMA = 'use /api/chat or /v1/chat/completions, with "logprobs": true and "top_logprobs": 5'
_ASK_RESPONSES = 'request include=["message.output_text.logprobs"] and top_logprobs=5'
_ASK_GEMINI = "set responseLogprobs=true and logprobs=5 in generationConfig"
_ASK_LLAMA = 'request "n_probs": 5'


@dataclass
class Reply:
    id: str
    model: str
    how_to_ask: str  # for logprobs
    text: list[str] = field(default_factory=list)
    tokens: list[Logged] = field(default_factory=list)
    choice: int = 0
    ended: str | None = None  # why; None while a stream goes on
    refusal: str = ""
    calls_tool: bool = False
    closes_deltas: bool = False
    has_gap: bool = False
    added: Record = field(default_factory=dict)  # the user's own keys: a label, a problem, a group

    def extend(self, more: "Reply") -> None:
        self.text += more.text
        self.tokens += more.tokens
        self.ended, self.refusal = more.ended, self.refusal + more.refusal
        self.calls_tool |= more.calls_tool
        self.added = {**self.added, **more.added}


def _reply(record: Record, how_to_ask: str, **rest: Any) -> Reply:
    name = either(record, "id", "responseId", "response_id")
    model = either(record, "model", "modelVersion", "model_version")
    return Reply(str(name or ""), str(model or ""), how_to_ask, **rest)


def _choices(record: Record) -> list[Reply]:
    """OpenAI's chat and legacy completions, and the servers that copy them."""
    if not record["choices"] and not record.keys() & {"usage", "prompt_filter_results"}:
        raise SlipfinderError("it has no choices")
    replies = []
    for number, choice in enumerate(record["choices"] or ()):
        message = either(choice, "message", "delta")
        ask = _ASK_COMPLETIONS if message is None else _ASK_CHAT
        content = choice.get("text") if message is None else message.get("content")
        parts = [part.get("text") for part in content] if isinstance(content, list) else [content]
        # A legacy stream's chunks look like whole responses that lack a reason to end.
        streams = "delta" in choice or (
            message is None and "finish_reason" in choice and not record.get("usage")
        )
        message = message or {}
        replies.append(
            _reply(
                record,
                _ASK_OLLAMA if record.get("system_fingerprint") == "fp_ollama" else ask,
                text=list(filter(None, parts)),
                tokens=from_choice(choice.get("logprobs")),
                choice=int(choice.get("index") or (0 if streams else number)),
                ended=choice.get("finish_reason") or (None if streams else "stop"),
                refusal=message.get("refusal") or "",
                calls_tool=bool(message.get("tool_calls") or message.get("function_call")),
            )
        )
    return replies


def _responses(record: Record) -> list[Reply]:
    reason = (record.get("incomplete_details") or {}).get("reason")
    status = record.get("status") or "completed"
    ended = reason or ("stop" if status == "completed" else status)
    reply = _reply(record, _ASK_RESPONSES, ended=ended)
    for item in record["output"]:
        reply.calls_tool |= str(item.get("type")).endswith("_call")
        for part in item["content"] if item.get("type") == "message" else ():
            reply.refusal += part.get("refusal") or ""
            reply.text.append(part.get("text") or "")
            reply.tokens += from_entries(part.get("logprobs"))
    return [reply]


def _responses_event(record: Record) -> list[Reply]:
    """Deltas carry the logprobs, and the closing event may or may not repeat them."""
    if record["type"] == "response.output_text.delta":
        tokens = from_entries(record.get("logprobs"))
        return [Reply(DELTAS, "", _ASK_RESPONSES, [record["delta"]], tokens)]
    if record["type"] in ("response.completed", "response.incomplete", "response.failed"):
        failure = record["response"].get("error")
        (reply,) = _responses({"output": [], **record["response"]})
        ended = f"a failure: {_message(failure)}" if failure else reply.ended
        return [replace(reply, closes_deltas=True, ended=ended)]
    return []


def _batch_row(record: Record) -> list[Reply]:
    response = record.get("response") or {}
    if (status := response.get("status_code", 200)) != 200 or not response.get("body"):
        cause = _message((response.get("body") or {}).get("error"))
        raise SlipfinderError(f"request {record['custom_id']} failed with status {status}: {cause}")
    if not (replies := replies_in(response["body"])):
        raise SlipfinderError(f"request {record['custom_id']} holds no model's response")
    for reply in replies:
        reply.id = str(record["custom_id"])
    return replies


def _gemini(record: Record) -> list[Reply]:
    if not record["candidates"] and not either(record, "usageMetadata", "usage_metadata"):
        raise SlipfinderError("it has no candidates")
    replies = []
    for number, candidate in enumerate(record["candidates"] or ()):
        parts = (candidate.get("content") or {}).get("parts") or ()
        reason = either(candidate, "finishReason", "finish_reason")
        reply = _reply(record, _ASK_GEMINI, choice=int(candidate.get("index") or number))
        reply.text = [part.get("text") or "" for part in parts if not part.get("thought")]
        reply.tokens = from_gemini(either(candidate, "logprobsResult", "logprobs_result"))
        reply.ended = reason and str(getattr(reason, "value", reason))
        reply.calls_tool = any(either(part, "functionCall", "function_call") for part in parts)
        replies.append(reply)
    return replies


def _ollama(record: Record) -> list[Reply]:
    message = record.get("message") or {}
    reply = _reply(record, _ASK_OLLAMA, tokens=from_entries(record.get("logprobs")))
    reply.text = [message.get("content") or record.get("response") or ""]
    reply.ended = (record.get("done_reason") or "stop") if record["done"] else None
    reply.calls_tool = bool(message.get("tool_calls"))
    return [reply]


def _llama_cpp(record: Record) -> list[Reply]:
    reply = _reply(record, _ASK_LLAMA, tokens=from_entries(record.get("completion_probabilities")))
    reply.text = [record["content"]]
    reply.ended = (record.get("stop_type") or "stop") if record.get("stop", True) else None
    return [reply]


def _message(error: Any) -> str:
    return str(error.get("message", error) if isinstance(error, Mapping) else error)[:300]


_BY_KEYS: tuple[tuple[set[str], Callable[[Record], list[Reply]]], ...] = (
    ({"choices"}, _choices),
    ({"custom_id", "response"}, _batch_row),
    ({"candidates"}, _gemini),
    ({"done", "model"}, _ollama),
    ({"content", "completion_probabilities"}, _llama_cpp),
    ({"content", "stop"}, _llama_cpp),
)


def replies_in(record: Record) -> list[Reply] | None:
    """None if this is no provider's format."""
    feedback = either(record, "promptFeedback", "prompt_feedback") or {}
    if blocked := either(feedback, "blockReason", "block_reason"):
        raise SlipfinderError(f"the prompt was refused: {blocked}")
    if record.get("error") or record.get("type") == "error":
        request = f"request {record['custom_id']}" if "custom_id" in record else "the request"
        raise SlipfinderError(f"{request} failed: {_message(record.get('error') or record)}")
    if str(record.get("type")).startswith("response."):
        return _responses_event(record)
    if isinstance(record.get("output"), list):
        return _responses(record)
    return next((read(record) for keys, read in _BY_KEYS if keys <= record.keys()), None)

"""Responses made of content blocks: Anthropic's, Bedrock's and Cohere's."""

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import Conversation, Message, Record, ending, response
from slipfinder._formats.format import Format, Scope, has, holds
from slipfinder._formats.logprobs import either
from slipfinder._formats.parts import parts_in

_ASK = "this provider's responses have none"
_STREAM = "blocks"  # under which events gather, since only the first names its message
_STAGES = ("start", "delta", "stop")
_EVENTS = {"ping", *(f"{of}_{stage}" for of in ("message", "content_block") for stage in _STAGES)}
_BEDROCK_EVENTS = {"messageStart", "messageStop", *(f"contentBlock{s.title()}" for s in _STAGES)}


def _whole(record: Record, message: Record) -> list[Conversation]:
    ended = ending(either(record, "stop_reason", "stopReason", "finish_reason")) or "stop"
    return [response(record, _ASK, Message("agent", [*parts_in(message["content"])], ended=ended))]


def _batch_row(record: Record) -> list[Conversation]:
    result = record["result"]
    if "message" not in result:
        error = result.get("error") or {}
        cause = (error.get("error") or error).get("message", "")
        raise SlipfinderError(f"request {record['custom_id']} {result.get('type')}: {cause}")
    return _whole({**result["message"], "id": record["custom_id"]}, result["message"])


def _is_event(record: Record) -> bool:
    is_bedrocks = bool(record.keys() & _BEDROCK_EVENTS) or record.keys() == {"metadata"}
    return is_bedrocks or str(record.get("type")) in _EVENTS


def _event(record: Record) -> list[Conversation]:
    if bedrock := record.keys() & _BEDROCK_EVENTS:
        record = record[bedrock.pop()]
    delta = record.get("delta") or {}
    ended = ending(delta.get("stop_reason") or record.get("stopReason"))
    blocks = [either(record, "content_block", "start")]
    if delta and not ended:
        blocks.append({**delta, "type": delta.get("type", "").removesuffix("_delta")})
    # The rest are signatures, and pieces of a call's arguments.
    parts = [part for part in parts_in(blocks) if part.kind in ("text", "thinking", "call")]
    reply = Message("agent", parts, ended=ended)
    return [response(record.get("message") or {}, _ASK, reply, stream=_STREAM, is_chunk=True)]


FORMATS = [
    Format("anthropic", has("content", "stop_reason"), lambda r: _whole(r, r), Scope.RESPONSE),
    Format(
        "anthropic-batch",
        lambda r: "custom_id" in r and holds(r.get("result"), "type"),
        _batch_row,
        Scope.RESPONSE,
    ),
    Format("block-events", _is_event, _event, Scope.RESPONSE),
    Format(
        "bedrock",
        lambda r: "stopReason" in r and holds(r.get("output"), "message"),
        lambda r: _whole(r, r["output"]["message"]),
        Scope.RESPONSE,
    ),
    Format(
        "cohere",
        lambda r: (
            holds(r, "id", "finish_reason")
            and holds(r.get("message"), "content")
            and "done" not in r
        ),
        lambda r: _whole(r, r["message"]),
        Scope.RESPONSE,
    ),
]

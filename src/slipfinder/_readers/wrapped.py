"""A response as an application logs it: with its request, or with keys of the user's own."""

from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._readers.logprobs import either
from slipfinder._readers.providers import Record, Reply, replies_in
from slipfinder._readers.written import lower_keys

_OWN = ("first_error", "problem", "group")


def logged_replies(value: Record) -> list[Reply] | None:
    """None if no response is in it."""
    record, added = lower_keys(value), dict[str, Any]()
    if (replies := replies_in(value)) is None and isinstance(inner := record.get("response"), dict):
        inner = inner["body"] if isinstance(inner.get("body"), dict) else inner
        replies, added = replies_in(inner), _own(lower_keys(inner))
        added["id"] = either(record, "id", "request_id")
    if replies is None:
        return None
    added |= _own(record)
    if not added.get("problem") and (question := _question(record)):
        added["problem"] = question
    if "first_error" in added and len(replies) > 1:
        raise SlipfinderError("one 'first_error' cannot label several choices")
    return [replace(reply, added=added) for reply in replies] if added else replies


def _own(record: Record) -> dict[str, Any]:
    return {key: record[key] for key in _OWN if key in record}


def _question(record: Record) -> str:
    """The request's last user message, or its prompt."""
    request = record["request"] if isinstance(record.get("request"), dict) else record
    asked = either(request, "messages", "input", "prompt")
    if isinstance(asked, list):
        users = [turn for turn in asked if isinstance(turn, dict) and turn.get("role") == "user"]
        asked = users[-1].get("content") if users else None
    if isinstance(asked, list):
        asked = "\n".join(p["text"] for p in asked if isinstance(p, dict) and p.get("text"))
    return asked if isinstance(asked, str) else ""

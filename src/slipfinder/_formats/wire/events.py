"""A reply's body as JSON events, whole or streamed, and a stream's events as one reply."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from slipfinder._files import Json

_DATA = re.compile(r"^(data: ?)(\{[^\r\n]*)", re.MULTILINE)
# The strings of which each event brings a further piece.
GROWING = {
    *("content", "text", "arguments", "partial_json", "delta", "refusal"),
    *("reasoning_content", "reasoning", "thinking"),
}


def is_stream(body: str) -> bool:
    """Without server-sent events, Gemini streams a JSON array."""
    return not body.lstrip().startswith("{")


def events_in(body: str) -> list[Json]:
    """A whole reply is one event. Raises ValueError if any is not JSON."""
    if not body.lstrip().startswith(("{", "[")):
        return [json.loads(found[2]) for found in _DATA.finditer(body)]
    content = json.loads(body)
    return content if isinstance(content, list) else [content]


def edited(body: str, edit: Callable[[list[Json]], None]) -> str:
    """The body after `edit` has changed its events in place. If none changes, nor does a byte."""
    events = events_in(body)
    edit(events)
    if events == events_in(body):
        return body
    if not is_stream(body):
        return json.dumps(events[0])
    if body.lstrip().startswith("["):
        return json.dumps(events)
    new = iter(events)
    return _DATA.sub(lambda found: found[1] + json.dumps(next(new)), body)


def join_chat(events: list[Json]) -> Json | None:
    whole = _merged(events)
    choices = whole.get("choices") or []
    for choice in choices:
        choice["message"] = choice.pop("delta", {})
    return whole if any(choice.get("finish_reason") for choice in choices) else None


def join_gemini(events: list[Json]) -> Json | None:
    whole = _merged(events)
    candidates = whole.get("candidates") or []
    for content in (each["content"] for each in candidates if each.get("content")):
        parts: list[Json] = []
        for part in content.get("parts") or ():
            last = parts[-1] if parts else {}
            if "text" in part and "text" in last and part.get("thought") == last.get("thought"):
                last["text"] += part["text"]
            else:
                parts.append(part)
        content["parts"] = parts
    return whole if any(each.get("finishReason") for each in candidates) else None


def join_responses(events: list[Json]) -> Json | None:
    """Some servers leave the items out of the closing event."""
    items = [each["item"] for each in events if each.get("type") == "response.output_item.done"]
    for event in events:
        if event.get("type") in ("response.completed", "response.incomplete"):
            return {**event["response"], "output": event["response"].get("output") or items}
    return None


def join_blocks(events: list[Json]) -> Json | None:
    whole: Json = {}
    blocks: dict[int, Json] = {}
    for event in deepcopy(events):
        match event.get("type"):
            case "message_start":
                whole = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                _merge(blocks[event["index"]], event["delta"] | {"type": None})
            case "message_delta":
                _merge(whole, event["delta"] | {"usage": event.get("usage")})
    for block in blocks.values():
        if arguments := block.pop("partial_json", ""):
            block["input"] = arguments
            with suppress(ValueError):  # a reply that ran out of tokens
                block["input"] = json.loads(arguments)
    return whole | {"content": [*blocks.values()]} if whole.get("stop_reason") else None


def _merged(events: list[Json]) -> Json:
    whole: Json = {}
    for event in deepcopy(events):
        _merge(whole, event)
    return whole


def _merge(into: Json, piece: Json) -> None:
    for key, value in piece.items():
        old = into.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            _merge(old, value)
        elif isinstance(old, list) and isinstance(value, list):
            _extend(old, value, is_indexed=key in ("choices", "candidates"))
        elif isinstance(old, str) and isinstance(value, str) and key in GROWING:
            into[key] = old + value
        elif value or key not in into:
            into[key] = value


def _extend(items: list[Any], more: list[Any], is_indexed: bool) -> None:
    """Pieces with one `index` are one item. Protobuf's JSON leaves out an index of 0."""
    for item in more:
        if is_indexed:
            item.setdefault("index", 0)
        index = item.get("index") if isinstance(item, dict) else None
        same = [old for old in items if old.get("index", 0) == index] if index is not None else []
        if same:
            _merge(same[0], item)
        else:
            items.append(item)

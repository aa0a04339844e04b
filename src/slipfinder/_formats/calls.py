"""A turn's tool calls: what they do, and how sure of them the model was."""

import json
import math
from collections.abc import Iterator
from typing import Any

from slipfinder._formats.conversation import Message
from slipfinder._formats.parts import as_json, parsed
from slipfinder._trace.trace import Token


def action_of(turn: Message) -> str:
    """Its calls, spelled alike whatever their ids, their spacing and the order of their keys."""
    lines = []
    for call in turn.of_kind("call"):
        arguments = parsed(call.text or "{}")
        is_json = not isinstance(arguments, str)
        text = json.dumps(arguments, ensure_ascii=False, sort_keys=True) if is_json else arguments
        lines.append(f"{call.tool}({text.strip()})")
    return "\n".join(sorted(lines))


def tokens_of_calls(turn: Message) -> list[Token]:
    """Those that spell the tools' names and the arguments' values. Empty unless all are there.

    The syntax around them is the template's, and its doubts are only about layout.
    """
    tokens = [each.token for each in turn.tokens]
    spelled, spans = "".join(token.text for token in tokens), []
    at = spelled.find(text) + len(text) if (text := turn.text()) and text in spelled else 0
    for call in turn.of_kind("call") if tokens else ():
        for piece in (call.tool, *_values(parsed(call.text))):
            forms = (piece, *(json.dumps(piece, ensure_ascii=only)[1:-1] for only in (False, True)))
            if not (form := next((each for each in forms if each in spelled[at:]), None)):
                return []
            start = spelled.index(form, at)
            spans.append((start, at := start + len(form)))
    own, start = [], 0
    for token in tokens if spans else ():
        end = start + len(token.text)
        own += [token] if any(start < stop and first < end for first, stop in spans) else []
        start = end
    return own if all(token.probability is not None for token in own) else []


def chance_of(tokens: list[Token]) -> float:
    return math.prod(token.probability or 0 for token in tokens)


def _values(arguments: Any) -> Iterator[str]:
    if isinstance(arguments, dict | list):
        for inner in arguments.values() if isinstance(arguments, dict) else arguments:
            yield from _values(inner)
    elif text := as_json(arguments):
        yield text

"""The steps of structured output: JSON with a `steps` array."""

import json
import re

from slipfinder._trace.tokens import Span

_OPENS = re.compile(r"\s*(?:```(?:json)?\s*)?[{[]")
_ARRAY = re.compile(r'"\w*steps"\s*:\s*\[', re.IGNORECASE)
_BETWEEN = re.compile(r"[\s,]*")
_MEMBERS = re.compile(r'"\w+"\s*:\s*[^\s{[].*(?<![\s,}`])', re.DOTALL)
_DECODER = json.JSONDecoder()


def structured_steps(text: str) -> list[Span]:
    """The array's items. What the object says before them is a step too, and so is what follows."""
    if not _OPENS.match(text) or not (array := _ARRAY.search(text)):
        return []
    items, at = [], array.end()
    while (gap := _BETWEEN.match(text, at)) and text[gap.end() : gap.end() + 1] not in "]":
        try:
            at = _DECODER.raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError):  # it was cut off
            at = len(text.rstrip())
        items.append((gap.end(), at))
    before, after = _MEMBERS.search(text, 0, array.start()), _MEMBERS.search(text, at)
    return [*([before.span()] if before else []), *items, *([after.span()] if after else [])]

"""A response's steps, each with the tokens that spell it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._trace.text.split import split_steps, splitter
from slipfinder._trace.thinking import THINKING_END, THINKING_START
from slipfinder._trace.tokens import Placed, Span
from slipfinder._trace.trace import RECORD_FIELDS


@dataclass(frozen=True)
class TextSettings:
    """How to read records, and their free text."""

    split: str | re.Pattern[str] = "auto"
    thinking: bool | None = None  # None reads it only if the answer is a single step
    problem: str = ""  # for a response that lacks its question
    fields: Mapping[str, str] = field(default_factory=dict)  # paths to a record's parts
    failed: bool = False  # every trace is known to have ended wrongly
    format: str | None = None  # by default, each record's own marks decide


def text_settings(
    split: str = "auto",
    pattern: str | None = None,
    thinking: bool | None = None,
    problem: str | None = None,
    fields: Mapping[str, str] | None = None,
    failed: bool = False,
    format: str | None = None,
) -> TextSettings:
    """Check a user's arguments, and make the settings of them."""
    for name in fields or ():
        if name not in RECORD_FIELDS:
            raise SlipfinderError(f"unknown field '{name}'; {suggest(name, RECORD_FIELDS)}")
    return TextSettings(
        splitter(split, pattern), thinking, problem or "", fields or {}, failed, format
    )


class Parts(NamedTuple):
    """Every part of a response is in one of these, or is an opening, a tag or a rule."""

    steps: list[Span]
    thinking: Span | None  # if it has any
    reads_thinking: bool
    before: Span  # the answer's text before its first step


def parts_of(placed: Placed, settings: TextSettings, start: int = 0) -> Parts:
    """`start` is where the model's own text begins."""
    text = placed.text
    opened, closed = THINKING_START.match(text, start), THINKING_END.search(text, start)
    begins = opened.end() if opened else start
    ends = closed.start() if closed else placed.answer or (len(text) if opened else start)
    answer = max(placed.answer, closed.end() if closed else ends)

    def spans(start: int, stop: int) -> list[Span]:
        return [(start + a, start + b) for a, b in split_steps(text[start:stop], settings.split)]

    steps = spans(answer, len(text))
    before = answer, steps[0][0] if steps else answer
    if not text[begins:ends].strip():
        return Parts(steps, None, False, before)
    if settings.thinking or (settings.thinking is None and len(steps) < 2):
        return Parts(spans(begins, ends) + steps, (begins, ends), True, before)
    return Parts(steps, (begins, ends), False, before)

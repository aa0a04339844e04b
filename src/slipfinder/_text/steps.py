"""A response's steps, each with the tokens that spell it."""

import re
from dataclasses import dataclass

from slipfinder._text.align import Placed
from slipfinder._text.split import Span, split_steps
from slipfinder._trace import Token

THINKING_END = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]")
_THINKING_START = re.compile(r"\s*(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])")


@dataclass(frozen=True)
class TextSettings:
    """How to read free text."""

    split: str | re.Pattern[str] = "auto"
    thinking: bool | None = None  # None reads it only if the answer is a single step


def step_spans(placed: Placed, settings: TextSettings) -> tuple[list[Span], Span, str | None]:
    """The steps, the answer's text before its first, and a note on what became of any thinking."""
    text = placed.text
    opened, closed = _THINKING_START.match(text), THINKING_END.search(text)
    begins = opened.end() if opened else 0
    ends = closed.start() if closed else placed.answer or (len(text) if opened else 0)
    answer = max(placed.answer, closed.end() if closed else ends)

    def spans(start: int, stop: int) -> list[Span]:
        return [(start + a, start + b) for a, b in split_steps(text[start:stop], settings.split)]

    steps = spans(answer, len(text))
    lead = answer, steps[0][0] if steps else answer
    if not text[begins:ends].strip():
        return steps, lead, None
    if settings.thinking or (settings.thinking is None and len(steps) < 2):
        return spans(begins, ends) + steps, lead, "Its thinking is among the steps."
    return steps, lead, "Its thinking is left out; --thinking includes it."


def tokens_by_step(placed: Placed, spans: list[Span]) -> list[list[Token]]:
    """Each step's tokens, cut to its text. Text without logprobs is a token of no probability."""
    steps: list[list[Token]] = [[] for _ in spans]
    given = [Token(placed.text[: placed.start], None)] if placed.start else []
    unscored = [Token(placed.rest, None)] if placed.rest else []
    index = at = 0
    for token in (*given, *placed.tokens, *unscored):
        end = at + len(token.text)
        # An empty token is the rest of a split character, so it goes with the one before.
        while index < len(spans) and spans[index][1] <= at - (not token.text):
            index += 1
        for step in range(index, len(spans)):
            start, stop = spans[step]
            if start >= end:
                break
            inside = start <= at and end <= stop
            cut = token.text[max(start - at, 0) : stop - at]
            steps[step].append(token if inside else token._replace(text=cut))
        at = end
    return steps

"""A single reply as a trace. Each part of it is in a step, or is left out for a reason."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from slipfinder._errors import SkippedError, SlipfinderError
from slipfinder._files import Json, clipped
from slipfinder._formats.accounting import THINKING_LEFT_OUT, accounted
from slipfinder._formats.channels import content_of, lay_out
from slipfinder._formats.chat import as_chat
from slipfinder._formats.conversation import OUT_OF_TOKENS, Conversation, Message, Part
from slipfinder._formats.logprobs import ALL_ZERO, UNKNOWN
from slipfinder._formats.turns import told
from slipfinder._trace.signals.confidence import scored_steps
from slipfinder._trace.text.marks import NUMBERING
from slipfinder._trace.text.split import split_steps
from slipfinder._trace.text.steps import Parts, TextSettings, parts_of
from slipfinder._trace.tokens import Placed, Span, tokens_by_step
from slipfinder._trace.trace import CUT_OFF, MOST_STEPS, History, Source, Step, Steps, Trace, joined

_DOUBTFUL = 0.5
_CALLS = ("tool_calls", "function_call", "tool_use", "tool_call")
_WHOLE = ("stop", "eos", "eos_token", "word", "end_turn", "stop_sequence", "complete", *_CALLS)
_CLAIMS = re.compile(r"\d|\w\W+\w|[^\W\da-zA-Z_]{4}")  # more than one lost word


def reply_trace(chat: Conversation, settings: TextSettings) -> Trace:
    """Judge the last reply. All before it is its context, since earlier ones may be examples."""
    reply = chat.replies[-1]
    at = next(place for place, each in enumerate(chat.messages) if each is reply)
    asked = [each for each in chat.messages[:at] if each.role == "user" and each.text()][-1:]
    problem = chat.problem or "".join(each.text() for each in asked) or settings.problem
    _refuse_if_empty(reply, is_response=bool(chat.how_to_ask))
    if all(entry.token.probability is None for entry in (*reply.tokens, *reply.thinking_tokens)):
        trace = _unscored(reply, chat, settings)
    else:
        trace = _scored(reply, chat, settings, problem)
    others = [
        each for each in chat.messages[:at] if each not in asked or each.text() not in problem
    ]
    context, after = (_said(part) for part in (others, chat.messages[at + 1 :]))
    source = None
    if reply.index is not None or reply.span_id:
        source = Source([] if reply.index is None else [reply.index], reply.trace_id, reply.span_id)
    first, *rest = (replace(step, source=source) if source else step for step in trace.steps)
    steps = (replace(first, context=context), *rest)
    opening = chat.messages[:at]
    if not asked and problem:
        opening = [*opening, Message("user", [Part("text", problem)])]

    def before(keep: int) -> list[Json]:
        kept = [{"role": "assistant", "content": joined(steps[:keep])}] if keep else []
        return as_chat(opening) + kept

    trace = replace(
        trace,
        steps=steps,
        history=History(before, chat.length),
        problem=problem,
        after=after,
        text=content_of(reply),
        cut_off=reply.is_cut_off,
        left_out=(*trace.left_out, *_beside_text(reply, earlier=len(chat.replies) - 1)),
    )
    return accounted(trace, chat, reply.parts)


def _said(messages: list[Message]) -> str:
    return "\n\n".join(text for message in messages for text in told(message))


def _refuse_if_empty(reply: Message, is_response: bool) -> None:
    if reply.refusal:
        raise SlipfinderError(f"the model refused: {reply.refusal[:200]}")
    if reply.spelled().strip():
        return
    if reply.of_kind("call"):
        raise SkippedError("it is a tool call, with no text to find a step in")
    if not (reply.tokens or reply.thinking_tokens) or reply.ended not in (*OUT_OF_TOKENS, None):
        why = f" (its reason to end: {reply.ended or 'none'})" if is_response else ""
        raise SlipfinderError(f"it has no text{why}")


def _unscored(reply: Message, chat: Conversation, settings: TextSettings) -> Trace:
    """A reply without logprobs, whose text a model or a check can still judge."""
    thinking, text = reply.spelled("thinking"), content_of(reply)
    text = (f"<think>{thinking}</think>{text}" if thinking else text).replace("\r\n", "\n").strip()
    placed = Placed(text, 0, [])
    parts = _cut(placed, settings)
    leads = (text[end:start] for (_, end), (start, _) in pairwise([(0, 0), *parts.steps]))
    pairs = zip(parts.steps, leads, strict=True)
    steps = tuple(Step(text[start:end], lead=lead) for (start, end), lead in pairs)
    lack = "its logprobs are all null or NaN" if reply.tokens else chat.lacks
    return Trace(
        "",
        steps,
        kind="unscored",
        doubts=tuple(unfinished(reply)),
        left_out=tuple(_left_out(placed, parts, is_echoed=False)),
        advice=f"{lack}; {chat.how_to_ask}" if chat.how_to_ask else "",
    )


def _scored(reply: Message, chat: Conversation, settings: TextSettings, problem: str) -> Trace:
    placed, echo = lay_out(reply), chat.echo.strip()
    at = placed.text.find(echo, 0, len(chat.echo) + 30) if echo else -1
    parts = _cut(placed, settings, start=0 if at < 0 else at + len(echo))
    steps = scored_steps(tokens_by_step(placed, parts.steps), problem)
    gaps = (placed.text[end:start] for (_, end), (start, _) in pairwise(parts.steps))
    steps = tuple(replace(s, lead=gap) for s, gap in zip(steps, ["", *gaps], strict=True))
    scored = _share_scored(steps, parts)
    unread = () if settings.thinking is False else _unread_thinking(reply, placed, parts, problem)
    return Trace(
        "",
        steps,
        kind="text",
        scored=scored,
        doubts=(
            *_doubts(reply, placed, parts),
            *_unscored_steps(steps, scored, chat.prefill),
            *unread,
        ),
        notes=tuple(_notes(placed, parts, is_echoed=at >= 0)),
        left_out=tuple(_left_out(placed, parts, is_echoed=at >= 0)),
    )


def _cut(placed: Placed, settings: TextSettings, start: int = 0) -> Parts:
    parts = parts_of(placed, settings, start)
    if not 0 < len(parts.steps) <= MOST_STEPS:
        raise SlipfinderError(
            f"it splits into {len(parts.steps):,} steps, and the limit is {MOST_STEPS:,}; try "
            "another --split or --pattern"
        )
    return parts


def _beside_text(reply: Message, earlier: int) -> Iterator[str]:
    if reply.of_kind("call"):
        yield "its tool calls; log the whole conversation to have them judged"
    if earlier:
        what = "an earlier reply" if earlier == 1 else f"{earlier:,} earlier replies"
        yield f"{what}, which --split turns includes"


def _share_scored(steps: Steps, parts: Parts) -> float:
    tokens = [token for step in steps for token in step.tokens]
    scored = sum(len(token.text) for token in tokens if token.probability is not None)
    unread = 0 if parts.reads_thinking else _size(parts.thinking)
    return scored / (sum(len(token.text) for token in tokens) + unread)


def _size(span: Span | None) -> int:
    return span[1] - span[0] if span else 0


def _left_out(placed: Placed, parts: Parts, is_echoed: bool) -> Iterator[str]:
    if is_echoed:
        yield "the prompt, which it echoes"
    if parts.thinking and not parts.reads_thinking:
        yield THINKING_LEFT_OUT
    if re.search(r"\w", before := " ".join(placed.text[slice(*parts.before)].split())):
        yield f"the words before its first step: {clipped(before, 60)}"


def _notes(placed: Placed, parts: Parts, is_echoed: bool) -> Iterator[str]:
    if parts.reads_thinking:
        yield "Its thinking is among the steps."
    elif parts.thinking:
        yield "Its thinking is left out; --thinking includes it."
    if placed.text[: placed.start].strip() and not is_echoed:
        yield "It starts with text that has no logprobs, such as a prefill."
    elif placed.tokens[0].probability is None and not (is_echoed or parts.thinking):
        yield "Its first token has no logprob. If it echoes the prompt, log the request beside it."


def _unscored_steps(steps: Steps, scored: float, prefill: str) -> Iterator[str]:
    """A prefill that the request shows is the user's own, and so is taken as given."""
    texts = (t.text for step in steps for t in step.tokens if t.probability is None)
    if any(text not in prefill and _CLAIMS.search(NUMBERING.sub("", text)) for text in texts):
        share = "Almost none" if scored < 0.1 else f"Only {min(scored, 0.99):.0%}"
        yield f"{share} of it was scored: the rest has no logprobs."


def _unread_thinking(reply: Message, placed: Placed, parts: Parts, problem: str) -> Iterator[str]:
    """An answer that copies from its thinking is sure of itself, right or wrong."""
    if not parts.thinking:
        if reply.hides_thinking:
            yield "It thought first, and that thinking is not in the log."
        return
    start, stop = parts.thinking
    spans = [(start + a, start + b) for a, b in split_steps(placed.text[start:stop])]
    steps = tokens_by_step(placed, spans)
    if all(token.probability is None for tokens in steps for token in tokens):
        yield "Its thinking has no logprobs, so that work was not looked at."
    elif not parts.reads_thinking and _is_doubtful(scored_steps(steps, problem)):
        yield "Its thinking holds a doubtful step; --thinking shows it."


def _is_doubtful(steps: Steps) -> bool:
    return any(step.confidence < _DOUBTFUL for step in steps)


def _doubts(reply: Message, placed: Placed, parts: Parts) -> Iterator[str]:
    chances = [entry.token.probability for entry in (*reply.thinking_tokens, *reply.tokens)]
    # Under speculative decoding, only the first logprob can be real.
    drafted = chances[1:] if len(chances) > 3 else chances
    if all(chance in (1, None) for chance in drafted):
        yield ALL_ZERO
    if unknown := chances[1:].count(None):  # an echoed prompt's first token never has one
        yield UNKNOWN.format(unknown)
    if placed.rest.strip().strip("\ufffd"):
        yield "Its logprobs stop before its text does."
    if _size(parts.before) and _is_doubtful(scored_steps(tokens_by_step(placed, [parts.before]))):
        yield "Something doubtful comes before its first step; --split lines shows it."
    yield from unfinished(reply)


def unfinished(reply: Message) -> Iterator[str]:
    if reply.has_gap:
        yield "A piece of its stream could not be read."
    if reply.is_cut_off:
        yield CUT_OFF
    elif reply.ended is None:
        yield "Its stream stops without an end."
    elif reply.ended not in _WHOLE:
        yield f"It ended with '{reply.ended}', so it may be incomplete."

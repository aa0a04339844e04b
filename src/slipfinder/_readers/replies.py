"""From a whole reply to a trace. Each part of it is in a step, or is left out for a reason."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from slipfinder._errors import SkippedError, SlipfinderError
from slipfinder._readers.channels import content_of, lay_out
from slipfinder._readers.logprobs import ALL_ZERO
from slipfinder._readers.plain import label_in, text_of
from slipfinder._readers.providers import DELTAS
from slipfinder._readers.reply import Reply
from slipfinder._readers.runs.messages import OUT_OF_TOKENS
from slipfinder._readers.written import written
from slipfinder._text.align import Placed
from slipfinder._text.confidence import scored_steps
from slipfinder._text.marks import NUMBERING, Span
from slipfinder._text.split import split_steps
from slipfinder._text.steps import Parts, TextSettings, parts_of, tokens_by_step
from slipfinder._trace import CUT_OFF, MOST_STEPS, Steps, Trace

_DOUBTFUL = 0.5
_CALLS = ("tool_calls", "function_call", "tool_use", "tool_call")
_WHOLE = ("stop", "eos", "eos_token", "word", "end_turn", "stop_sequence", "complete", *_CALLS)
_CLAIMS = re.compile(r"\d|\w\W+\w|[^\W\da-zA-Z_]{4}")  # more than one lost word


def reply_trace(reply: Reply, where: str, settings: TextSettings) -> Trace:
    reply.ended = (
        reply.ended.strip().lower() if reply.ended else "stop" if reply.never_ends else None
    )
    _refuse_if_empty(reply)
    name = text_of(reply.added, "id", reply.id.removeprefix(DELTAS) or where)
    name += f"#{reply.choice}" if reply.choice else ""
    if all(entry.token.probability is None for entry in (*reply.tokens, *reply.thinking_tokens)):
        return _unscored(reply, name, settings)
    placed, problem = lay_out(reply), text_of(reply.added, "problem", settings.problem)
    echo = text_of(reply.added, "prompt")
    at = placed.text.find(echo.strip(), 0, len(echo) + 30) if echo.strip() else -1
    parts = parts_of(placed, settings, start=0 if at < 0 else at + len(echo.strip()))
    if not 0 < len(parts.steps) <= MOST_STEPS:
        raise SlipfinderError(
            f"it splits into {len(parts.steps)} steps; try another --split or --pattern"
        )
    steps = scored_steps(tokens_by_step(placed, parts.steps), problem)
    gaps = (placed.text[end:start] for (_, end), (start, _) in pairwise(parts.steps))
    steps = tuple(replace(s, lead=gap) for s, gap in zip(steps, ["", *gaps], strict=True))
    label, group = label_in(reply.added, len(steps)), text_of(reply.added, "group")
    trace = Trace(name, steps, problem, group, reply.model, label, kind="text")
    trace = replace(trace, scored=_share_scored(steps, parts), text=content_of(reply))
    trace = replace(trace, cut_off=reply.ended in OUT_OF_TOKENS)
    unread = () if settings.thinking is False else _unread_thinking(reply, placed, parts, problem)
    return replace(
        trace,
        doubts=(*_doubts(reply, placed, parts), *_unscored_steps(reply, trace, placed), *unread),
        notes=tuple(_notes(placed, parts, is_echoed=at >= 0)),
        left_out=(*_left_out(placed, parts, is_echoed=at >= 0), *_beside_text(reply)),
    )


def _refuse_if_empty(reply: Reply) -> None:
    if reply.refusal:
        raise SlipfinderError(f"the model refused: {reply.refusal[:200]}")
    if "".join(reply.text).strip():
        return
    if reply.calls_tool:
        raise SkippedError("it is a tool call, with no text to find a step in")
    if not (reply.tokens or reply.thinking_tokens) or reply.ended not in (*OUT_OF_TOKENS, None):
        raise SlipfinderError(f"it has no text (its reason to end: {reply.ended or 'none'})")


def _unscored(reply: Reply, name: str, settings: TextSettings) -> Trace:
    """A model can still score its text."""
    thinking = f"<think>{''.join(reply.thinking)}</think>" * any(reply.thinking)
    record = {**reply.added, "id": name, "solution": thinking + content_of(reply)}
    lack = "its logprobs are all null or NaN" if reply.tokens else "it has no logprobs"
    trace = written(record, name, settings)
    advice = f"{lack}; {reply.how_to_ask}"
    trace = replace(trace, left_out=(*trace.left_out, *_beside_text(reply)), text=content_of(reply))
    return replace(
        trace, doubts=tuple(unfinished(reply)), advice=advice, cut_off=reply.ended in OUT_OF_TOKENS
    )


def _beside_text(reply: Reply) -> Iterator[str]:
    if reply.calls_tool:
        yield "its tool calls; log the whole conversation to have them judged"
    if reply.sums_up_thinking:
        yield "the summary of its thinking"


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
        yield "its thinking, which --thinking includes"
    if re.search(r"\w", before := " ".join(placed.text[slice(*parts.before)].split())):
        yield f"the words before its first step: {before[:60]}{'...' * (len(before) > 60)}"


def _notes(placed: Placed, parts: Parts, is_echoed: bool) -> Iterator[str]:
    if parts.reads_thinking:
        yield "Its thinking is among the steps."
    elif parts.thinking:
        yield "Its thinking is left out; --thinking includes it."
    if placed.text[: placed.start].strip() and not is_echoed:
        yield "It starts with text that has no logprobs, such as a prefill."
    elif placed.tokens[0].probability is None and not (is_echoed or parts.thinking):
        yield "Its first token has no logprob. If it echoes the prompt, log the request beside it."


def _unscored_steps(reply: Reply, trace: Trace, placed: Placed) -> Iterator[str]:
    """A prefill that the request shows is the user's own, and so is taken as given."""
    given = text_of(reply.added, "prefill")
    unscored = (t.text for step in trace.steps for t in step.tokens if t.probability is None)
    if any(text not in given and _CLAIMS.search(NUMBERING.sub("", text)) for text in unscored):
        share = "Almost none" if trace.scored < 0.1 else f"Only {min(trace.scored, 0.99):.0%}"
        yield f"{share} of it was scored: the rest has no logprobs."
    if placed.skipped:
        yield "Its logprobs skip part of its text."


def _unread_thinking(reply: Reply, placed: Placed, parts: Parts, problem: str) -> Iterator[str]:
    """An answer that copies from its thinking is sure of itself, right or wrong."""
    if not parts.thinking:
        yield from ["It thought first, and that thinking is not in the log."] * reply.hides_thinking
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


def _doubts(reply: Reply, placed: Placed, parts: Parts) -> Iterator[str]:
    chances = [entry.token.probability for entry in (*reply.thinking_tokens, *reply.tokens)]
    if all(chance in (1, None) for chance in chances[len(chances) > 3 :]):  # the first can be real
        yield ALL_ZERO
    if unknown := chances[1:].count(None):  # an echoed prompt's first token never has one
        yield f"{unknown} of its logprobs are null or NaN, and were left out."
    if placed.rest.strip().strip("\ufffd"):
        yield "Its logprobs stop before its text does."
    if _size(parts.before) and _is_doubtful(scored_steps(tokens_by_step(placed, [parts.before]))):
        yield "Something doubtful comes before its first step; --split lines shows it."
    yield from unfinished(reply)


def unfinished(reply: Reply) -> Iterator[str]:
    if reply.has_gap:
        yield "A piece of its stream could not be read."
    if reply.ended in OUT_OF_TOKENS:
        yield CUT_OFF
    elif reply.ended is None:
        yield "Its stream stops without an end."
    elif reply.ended not in _WHOLE:
        yield f"It ended with '{reply.ended}', so it may be incomplete."

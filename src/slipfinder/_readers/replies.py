"""From a whole reply to a trace."""

from collections.abc import Iterator

from slipfinder._errors import SlipfinderError
from slipfinder._readers.logprobs import ALL_ZERO
from slipfinder._readers.plain import label_in, text_of
from slipfinder._readers.providers import DELTAS, Reply
from slipfinder._text.align import Placed, place
from slipfinder._text.confidence import scored_steps
from slipfinder._text.split import Span
from slipfinder._text.steps import TextSettings, step_spans, tokens_by_step
from slipfinder._trace import CUT_OFF, MOST_STEPS, Trace

_DOUBTFUL = 0.5
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "limit")
_WHOLE = ("stop", "eos", "word", "end_turn", "stop_sequence", "tool_calls", "function_call")


def reply_trace(reply: Reply, where: str, settings: TextSettings) -> Trace:
    content = "".join(reply.text)
    reply.ended = reply.ended and reply.ended.strip().lower()
    if reply.refusal:
        raise SlipfinderError(f"the model refused: {reply.refusal[:200]}")
    if not content.strip():
        if reply.calls_tool:
            raise SlipfinderError("it is a tool call, with no text to find a step in")
        if not reply.tokens or reply.ended not in (*_CUT_OFF, None):
            raise SlipfinderError(f"it has no text (its reason to end: {reply.ended or 'none'})")
    if not reply.tokens:
        raise SlipfinderError(f"it has no logprobs; {reply.how_to_ask}")
    chances = [entry.token.probability for entry in reply.tokens]
    if not any(chance is not None for chance in chances):
        raise SlipfinderError(f"its logprobs are all null or NaN; {reply.how_to_ask}")

    placed = place(reply.tokens, content)
    spans, lead, thinking = step_spans(placed, settings)
    if not 0 < len(spans) <= MOST_STEPS:
        raise SlipfinderError(
            f"it splits into {len(spans)} steps; try another --split or --pattern"
        )
    steps = scored_steps(tokens_by_step(placed, spans), text_of(reply.added, "problem"))
    notes = [thinking] if thinking else []
    if placed.text[: placed.start].strip():
        notes.append(
            "It starts with text that has no logprobs, such as a prefill; that is taken as given."
        )
    if chances[0] is None:
        notes.append(
            "Its first token has no logprob. If it echoes the prompt, that is among the steps."
        )
    name = text_of(reply.added, "id", reply.id.removeprefix(DELTAS) or where)
    name += f"#{reply.choice}" if reply.choice else ""
    return Trace(
        name,
        steps,
        text_of(reply.added, "problem"),
        text_of(reply.added, "group"),
        reply.model,
        label_in(reply.added, len(steps)),
        tuple(_doubts(reply, chances, placed, lead)),
        tuple(notes),
        kind="text",
    )


def _doubts(reply: Reply, chances: list[float | None], placed: Placed, lead: Span) -> Iterator[str]:
    if all(chance in (1, None) for chance in chances[len(chances) > 3 :]):  # the first can be real
        yield ALL_ZERO
    if unknown := chances[1:].count(None):  # an echoed prompt's first token never has one
        yield f"{unknown} of its logprobs are null or NaN, and were left out."
    if placed.rest.strip().strip("\ufffd"):
        yield "Its logprobs stop before its text does."
    if any(map(str.isdigit, placed.text[slice(*lead)])):
        (before,) = scored_steps(tokens_by_step(placed, [lead]))
        if before.confidence < _DOUBTFUL:
            yield "A doubtful number comes before its first step; --split lines shows it."
    if reply.has_gap:
        yield "A piece of its stream could not be read."
    if reply.ended in _CUT_OFF:
        yield CUT_OFF
    elif reply.ended is None:
        yield "Its stream stops without an end."
    elif reply.ended not in _WHOLE:
        yield f"It ended with '{reply.ended}', so it may be incomplete."

"""Join a stream's pieces, and turn a whole reply into a trace."""

from collections.abc import Iterator

from slipfinder._errors import SlipfinderError
from slipfinder._readers.plain import label_in, text_of
from slipfinder._readers.providers import Reply
from slipfinder._text.align import place
from slipfinder._text.confidence import scored_steps
from slipfinder._text.steps import TextSettings, step_spans, tokens_by_step
from slipfinder._trace import MOST_STEPS, Trace

_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "limit")
_FILTERED = ("content_filter", "safety", "recitation", "prohibited_content", "blocklist", "spii")


class Streams:
    """The replies that have begun and not ended. Several can be interleaved."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, int], tuple[str, Reply]] = {}

    def add(self, where: str, piece: Reply) -> tuple[str, Reply] | None:
        """The whole reply, with the place where it began, once this piece ends it."""
        key = piece.id, piece.choice
        if key in self._open:
            where, reply = self._open.pop(key)
            reply.extend(piece)
        else:
            reply = piece
            if piece.ended and (deltas := self._open.pop(("", 0), None)):  # the Responses API
                reply.tokens = reply.tokens or deltas[1].tokens
        if reply.ended:
            return where, reply
        self._open[key] = where, reply
        return None

    def unfinished(self) -> Iterator[tuple[str, Reply]]:
        return (found for found in self._open.values() if any(found[1].text) or found[1].tokens)


def reply_trace(reply: Reply, where: str, settings: TextSettings) -> Trace:
    content = "".join(reply.text)
    reply.ended = reply.ended and reply.ended.strip().lower()
    if reply.refusal:
        raise SlipfinderError(f"the model refused: {reply.refusal[:200]}")
    if not content.strip():
        if reply.calls_tool:
            raise SlipfinderError("it is a tool call, with no text to find a step in")
        if not reply.tokens or reply.ended not in (*_CUT_OFF, None):
            raise SlipfinderError(f"it has no text (it ended with '{reply.ended}')")
    if not reply.tokens:
        raise SlipfinderError(f"it has no logprobs; {reply.how_to_ask}")
    chances = [entry.token.probability for entry in reply.tokens]
    if not any(chance is not None for chance in chances):
        raise SlipfinderError(f"its logprobs are all null or NaN; {reply.how_to_ask}")

    placed = place(reply.tokens, content)
    spans, thinking = step_spans(placed, settings)
    if not 0 < len(spans) <= MOST_STEPS:
        raise SlipfinderError(
            f"it splits into {len(spans)} steps; try another --split or --pattern"
        )
    steps = scored_steps(tokens_by_step(placed, spans), "")
    notes = [thinking] if thinking else []
    if placed.text[: placed.start].strip():
        notes.append(
            "It starts with text that has no logprobs, such as a prefill; that is taken as given."
        )
    name = (reply.id or where) + (f"#{reply.choice}" if reply.choice else "")
    return Trace(
        name,
        steps,
        text_of(reply.added, "problem"),
        text_of(reply.added, "group"),
        reply.model,
        label_in(reply.added, len(steps)),
        tuple(_doubts(reply, chances)),
        tuple(notes),
        reply.choice,
    )


def _doubts(reply: Reply, chances: list[float | None]) -> Iterator[str]:
    if all(chance == 1 for chance in chances if chance is not None):
        yield (
            "Every logprob is exactly 0, as some servers give under speculative decoding, so they "
            "say nothing."
        )
    if unknown := chances[1:].count(None):  # an echoed prompt's first token never has one
        yield f"{unknown} of its logprobs are null or NaN, and were left out."
    if reply.ended in _CUT_OFF:
        yield "It was cut off by its length limit, so its last step may be incomplete."
    if reply.ended in _FILTERED:
        yield "It was cut off by a content filter."
    if reply.ended is None:
        yield "Its stream stops without an end."

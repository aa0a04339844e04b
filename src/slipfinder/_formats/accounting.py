"""Check that nothing of a conversation was lost on its way into a trace, whatever the format."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from slipfinder._formats.conversation import Conversation, Part
from slipfinder._trace.trace import Trace

_BEHIND = 10_000  # characters before the last piece, from which the next is looked for
THINKING_LEFT_OUT = "its thinking, which --thinking includes"


def accounted(trace: Trace, chat: Conversation, apart: Iterable[Part] = ()) -> Trace:
    """List all that is in no step and no context, and doubt the trace if any of it was not read.

    The parts that are `apart` have been cut up or listed already.
    """
    turns = (text for step in trace.steps for text in (step.context, step.text))
    shown, at, lost = "\n".join([trace.problem, *turns, trace.after]), 0, Counter[str]()
    placed = {(part.kind, part.text) for part in apart}
    for message in chat.messages:
        for part in message.parts:
            if part.kind in ("unread", "aside", "break") or (part.kind, part.text) in placed:
                continue
            # Pieces lie nearly in order, so looking on from the last keeps the work linear.
            text = part.text.strip()
            found = shown.find(text, max(at - _BEHIND, 0))
            if found < 0 and (found := shown.find(text)) < 0:
                lost[f"a {part.kind} of the {message.role} that has no place in any turn"] += 1
            else:
                at = max(at, found)
    unread = [*chat.listed("unread"), *lost]
    doubts = [f"Some of it was not read: {'; '.join(unread)}."] if unread else []
    left_out = (*trace.left_out, *unread, *chat.listed("aside"))
    return replace(trace, left_out=left_out, doubts=(*trace.doubts, *doubts))

"""What a user's replay command is asked."""

from slipfinder._files import Json
from slipfinder._trace.trace import Trace, joined


def messages_before(trace: Trace, keep: int) -> list[Json]:
    """All that came before the step after so many, as OpenAI chat messages."""
    if trace.history:
        return trace.history.before(keep)
    messages = [{"role": "user", "content": trace.question}] if trace.question else []
    if not trace.is_run:
        kept = [{"role": "assistant", "content": joined(trace.steps[:keep])}]
        return messages + kept if keep else messages
    contexts = [*(step.context for step in trace.steps), trace.after]
    for number, context in enumerate(contexts[: keep + 1]):
        messages += [{"role": "user", "content": context}] if context else []
        if number < keep:
            messages.append({"role": "assistant", "content": trace.steps[number].text})
    return messages


def request_for(trace: Trace, keep: int, seed: int) -> Json:
    return {
        "id": trace.id,
        "keep": keep,
        "seed": seed,
        "steps": [step.text for step in trace.steps[:keep]],
        "messages": messages_before(trace, keep),
        "cut": _cut(trace, keep),
        "record": trace.record,
    }


def _cut(trace: Trace, keep: int) -> int | None:
    """Where the next step begins in the record's own list of messages. None if it has none."""
    if keep == len(trace.steps):
        return trace.history.length if trace.history else None
    source = trace.steps[keep].source
    return source.messages[0] if source and source.messages else None

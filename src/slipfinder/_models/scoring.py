"""Have a model score a solution that came as text alone."""

from dataclasses import replace
from itertools import accumulate

from slipfinder._errors import RefusedError
from slipfinder._files import encodable
from slipfinder._models.base import SCORING_TRIAL, Model, Passage, Prompt, Score
from slipfinder._models.driver import Program, ask
from slipfinder._trace.tokens import Placed, tokens_by_step
from slipfinder._trace.trace import Trace


def with_tokens(model: Model, trace: Trace) -> Program[Trace | RefusedError]:
    """Have a model score a trace's steps. A trace that it refuses comes as its error."""
    prompt = Prompt.asking(trace.question or "Reason step by step.")
    parts = [encodable(step.lead + step.text) for step in trace.steps]
    text = "".join(parts)
    try:
        if not model.fits(prompt.then(text)):
            model.count(prompt.then(text))  # whose error says by how much
        passage = yield from ask(model.score, Score(prompt, text))
    except RefusedError as error:
        return error
    ends = accumulate(map(len, parts))
    spans = [(end - len(step.text), end) for step, end in zip(trace.steps, ends, strict=True)]
    tokens = tokens_by_step(Placed(text, 0, list(passage.tokens)), spans)
    steps = (replace(s, tokens=tuple(own)) for s, own in zip(trace.steps, tokens, strict=True))
    return replace(trace, steps=tuple(steps))


def why_not_scored(model: Model) -> str | None:
    """A note, if the model is on a server that cannot score text."""
    (tried,) = model.score([SCORING_TRIAL])
    if not (isinstance(tried, Passage) and tried.refusal):
        return None
    return "The model's server gives no logprobs for a text, so it has no confidences."

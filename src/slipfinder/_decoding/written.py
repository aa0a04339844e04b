"""Give a written solution confidences, by having a local model read it."""

import math
from collections.abc import Sequence
from typing import Any

from slipfinder._text.confidence import scored_steps
from slipfinder._trace import Token, Trace, Written


def written_trace(solution: Written, scored: Sequence[Sequence[Any]], model: str) -> Trace:
    """`scored` has a row per token, as `score` gives them."""
    tokens: list[list[Token]] = [[] for _ in solution.steps]
    for step, text, logprob, _, others, logprobs in scored:
        weighed = tuple(zip(others, map(math.exp, logprobs), strict=True))
        tokens[step - 1].append(Token(text, math.exp(logprob), weighed))
    steps = scored_steps(tokens, solution.problem, foreign=True)
    return Trace(solution.id, steps, solution.problem, solution.group, model, solution.label)

"""Published scores of a step, from its tokens' logprobs alone. Each rises with trust.

A server gives only a token's top few alternatives, from which the whole distribution is guessed.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._localize.rows import Values
from slipfinder._plugins import Family
from slipfinder._trace.trace import Step, Token, Trace

Signal = Callable[[Sequence[Token]], float]
SIGNALS = Family("signal", (), {})
_VOCABULARY = 100_000  # its size moves every self-certainty nearly alike
_TINY = 1e-9  # under what float32 can tell from 0


def _ranked(token: Token) -> list[float]:
    """The known probabilities at a token's place, the highest first."""
    chances = [token.probability or 0, *(chance for _, chance in token.alternatives)]
    return sorted((max(chance, _TINY) for chance in chances), reverse=True)


def _rest(known: list[float]) -> float:
    return max(1 - sum(known), _TINY)


def mean_probability(tokens: Sequence[Token]) -> float:
    """The geometric mean, which is the length-normalized likelihood."""
    return math.exp(fmean(token.logprob or 0 for token in tokens))


def lowest_probability(tokens: Sequence[Token]) -> float:
    return min(token.probability or 0 for token in tokens)


def entropy(tokens: Sequence[Token]) -> float:
    """Minus the mean entropy, with all unlisted tokens as one outcome."""
    outcomes = ([*known, _rest(known)] for known in map(_ranked, tokens))
    return fmean(sum(p * math.log(p) for p in own) for own in outcomes)


def margin(tokens: Sequence[Token]) -> float:
    """The mean gap between the two likeliest tokens."""
    return fmean(known[0] - sum(known[1:2]) for known in map(_ranked, tokens))


def self_certainty(tokens: Sequence[Token], vocabulary: int = _VOCABULARY) -> float:
    """The mean of KL(uniform, p), with what is left spread evenly over the unlisted tokens."""

    def divergence(known: list[float]) -> float:
        unlisted = vocabulary - len(known)
        logs = sum(map(math.log, known)) + unlisted * math.log(_rest(known) / max(unlisted, 1))
        return -math.log(vocabulary) - logs / vocabulary

    return fmean(divergence(_ranked(token)) for token in tokens)


def group_confidence(tokens: Sequence[Token]) -> float:
    """The mean, over the tokens, of minus the mean logprob of the top few."""
    return fmean(-fmean(map(math.log, _ranked(token))) for token in tokens)


def exactly(field: str, sign: int) -> Signal:
    """The mean of a number that a local model worked out over its whole vocabulary."""
    return lambda tokens: sign * fmean(getattr(token.whole, field) for token in tokens)


def with_own_signal(traces: Sequence[Trace], name: str) -> list[Trace]:
    """Give each step the user's signal, if the name is one, so that it can stand for confidence."""
    if ":" not in name:
        return list(traces)
    steps = [scored_tokens(step) for trace in traces for step in trace.steps]
    scores = step_scores(name, SIGNALS.find(name), steps)
    if ((scores < 0) | (scores > 1)).any():
        raise SlipfinderError(
            f"the signal '{name}' stands for confidence, so it has to lie between 0 and 1"
        )
    own = iter(scores.tolist())
    return [
        replace(t, steps=tuple(replace(s, signals={**s.signals, name: next(own)}) for s in t.steps))
        for t in traces
    ]


def scored_tokens(step: Step) -> list[Token]:
    return [token for token in step.tokens or step.value_tokens if token.probability is not None]


def step_scores(name: str, signal: Signal, steps: Sequence[Sequence[Token]]) -> Values:
    """A signal's number for each step. NaN where a step has no tokens, or it gives None."""
    try:
        scores = np.array([signal(tokens) if tokens else None for tokens in steps], float)
    except Exception as error:  # a user's function can fail in any way
        raise SlipfinderError(
            f"the signal '{name}' fails: {type(error).__name__}: {error}"
        ) from error
    if scores.ndim != 1:
        raise SlipfinderError(f"the signal '{name}' should return one number")
    return scores
